import { SandboxError } from './errors.ts';

/** For each option of a call, what it must be: a `typeof`, one of some words, or whatever a later check allows. */
export type OptionKinds = Record<string, 'string' | 'number' | 'boolean' | 'function' | 'object' | string[] | 'any'>;

export const OPERATION_KINDS: OptionKinds = { signal: 'object', onProgress: 'function' };
export const POLICY_KINDS: OptionKinds = { profile: 'string', config: 'object' };

function refuse(cause: string, hint: string): never {
  throw new SandboxError('INVALID_OPTION', cause, hint);
}

/** A caller may have no type checker, and an option such as `network: 'none'` must never be passed over in silence. */
export function checkOptions(options: unknown, kinds: OptionKinds, required: string[] = []): void {
  const known = (): string => `The options are ${Object.keys(kinds).join(', ')}.`;
  if (typeof options !== 'object' || options === null) refuse('The options must be an object.', known());
  const given = new Map(Object.entries(options).filter(([, value]) => value !== undefined));
  for (const [name, value] of given) {
    if (!Object.hasOwn(kinds, name)) refuse(`There is no option ${JSON.stringify(name)}.`, known());
    const kind = kinds[name];
    if (kind === 'any' || (Array.isArray(kind) ? kind.includes(value) : typeof value === kind && value !== null))
      continue;
    const wanted = Array.isArray(kind) ? `one of ${kind.join(', ')}` : `of type ${kind}`;
    refuse(`\`${name}\` must be ${wanted}.`, 'Change it.');
  }
  const missing = required.find((name) => !given.has(name));
  if (missing) refuse(`\`${missing}\` is required.`, known());
}
