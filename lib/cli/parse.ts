import { parseArgs } from 'node:util';
import { type Command, type OptionSpec, slotsOf, usageError } from './command.ts';

export const GLOBAL_OPTIONS: Record<string, OptionSpec> = {
  verbose: { type: 'boolean', help: "Show each git and engine command, with the engine's own words" },
  help: { type: 'boolean', short: 'h', help: 'Show this help' },
};

export interface Parsed {
  args: string[];
  options: Record<string, never>;
}

/** Splits a command's words into arguments and options, and refuses what its usage does not allow. */
export async function parse(command: Command, words: string[]): Promise<Parsed> {
  const specs = { ...command.options, ...GLOBAL_OPTIONS };
  const { tokens } = parseArgs({ args: words, options: specs, strict: false, tokens: true });
  const slots = slotsOf(command);
  const args: string[] = [];
  const options: Record<string, unknown> = {};
  for (const token of tokens) {
    if (token.kind === 'option-terminator') continue;
    if (token.kind === 'positional') {
      const rest = command.runsCommand && args.length === slots.length - 1;
      args.push(...(rest ? words.slice(token.index) : [token.value]));
      if (rest) break;
      continue;
    }
    const spec = Object.hasOwn(specs, token.name) ? specs[token.name] : undefined;
    if (!spec) {
      const { didYouMean } = await import('../sandbox/config/suggest.ts');
      throw usageError(
        `There is no option ${token.rawName}${
          didYouMean(
            token.rawName,
            Object.keys(specs).map((name) => `--${name}`),
          ) || '.'
        }`,
      );
    }
    const takesValue = spec.type === 'string';
    if (takesValue !== (token.value !== undefined) || (!token.inlineValue && /^--[\w-]*$/.test(token.value ?? ''))) {
      throw usageError(`${token.rawName} ${takesValue ? 'needs a' : 'takes no'} value.`);
    }
    options[token.name] = spec.multiple
      ? [...((options[token.name] as string[]) ?? []), token.value]
      : (token.value ?? true);
  }
  const missing = slots[args.length];
  if (!options.help && missing?.startsWith('<')) throw usageError(`${missing} is missing.`);
  if (!options.help && args.length > slots.length && !command.usage.includes('…'))
    throw usageError(`There is one argument too many: ${args[slots.length]}`);
  return { args, options: options as Parsed['options'] };
}
