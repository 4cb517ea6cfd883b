import { basename } from 'node:path';
import { INSIDE } from '../../shared/layout.ts';
import { digest } from '../../state/hash.ts';
import type { Reference, Template } from './types.ts';

const SCOPES = new Map<string, Reference['from']>([
  ['localEnv', 'host'],
  ['env', 'host'],
  ['containerEnv', 'container'],
]);

/** Substitutes what is known of a repository. A variable that the specification lacks stays as it is written. */
export function templateOf(text: string, root: string): Template {
  const fixed = new Map([
    ['localWorkspaceFolder', root],
    ['localWorkspaceFolderBasename', basename(root)],
    ['containerWorkspaceFolder', INSIDE.workspace],
    ['containerWorkspaceFolderBasename', basename(INSIDE.workspace)],
    ['devcontainerId', digest(root, 32)],
  ]);
  const partOf = (inner: string): string | Reference => {
    const [scope = '', name = '', ...rest] = inner.split(':');
    const from = SCOPES.get(scope);
    if (!from || !/^[A-Za-z_]\w*$/.test(name)) return fixed.get(inner) ?? `\${${inner}}`;
    const fallback = rest.join(':');
    return from === 'host' && !Object.hasOwn(process.env, name) ? fallback : { from, name, fallback };
  };
  return text
    .split(/\$\{([^{}]*)\}/)
    .map((piece, at) => (at % 2 ? partOf(piece) : piece))
    .filter(Boolean);
}

export function referencesOf(template: Template): Reference[] {
  return template.filter((part) => typeof part !== 'string');
}

export function render(template: Template, values: Record<string, string | undefined> = {}): string {
  const textOf = ({ name, fallback }: Reference): string =>
    Object.hasOwn(values, name) ? `${values[name]}` : fallback;
  return template.map((part) => (typeof part === 'string' ? part : textOf(part))).join('');
}
