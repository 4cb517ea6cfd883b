import { SandboxError } from '../shared/errors.ts';
import { plural, printable } from '../shared/text.ts';

/** Where settings come from. */
export interface Source {
  owner: 'user' | 'repository' | 'options';
  /** The file's path, or a word for flags. */
  name: string;
  /** What relative paths start from. */
  folder: string;
  text?: string;
}

export interface Problem {
  source: Source;
  /** The key. Empty for a problem with the whole file. */
  path: string[];
  line?: number;
  message: string;
}

const MAX_SHOWN = 50;

/** A value as it would be written, cut short and safe to print. */
export function showValue(value: unknown, maxLength = 80): string {
  const whole = typeof value === 'string' || typeof value === 'object' ? JSON.stringify(value) : String(value);
  return printable(whole.length > maxLength ? `${whole.slice(0, maxLength)}…` : whole);
}

export function pathInFile(profile: string | undefined, path: string[]): string[] {
  return profile ? ['profiles', profile, ...path] : path;
}

export function showKey(path: readonly string[]): string {
  return path.map((part) => (/^[\w-]{1,80}$/.test(part) ? part : showValue(part))).join('.');
}

/** The line of each key and table. The parser keeps no positions, so this reads the starts of lines. */
function keyLines(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  let table: string[] = [];
  text.split('\n').forEach((line, index) => {
    const [, header, key] = /^(?:\[+([^[\]]+)\]|([^=#]+)=)/.exec(line.trim().slice(0, 200)) ?? [];
    const parts = (header ?? key)?.split('.').map((part) => part.trim().replace(/^["']|["']$/g, ''));
    if (!parts) return;
    const path = header ? parts : [...table, ...parts];
    if (header) table = parts;
    for (let length = 1; length <= path.length; length++) {
      const name = path.slice(0, length).join('.');
      if (!lines.has(name)) lines.set(name, index + 1);
    }
  });
  return lines;
}

function describe(source: Source, problems: Problem[]): string[] {
  const lines = keyLines(source.text ?? '');
  const lineOf = (path: string[]): number | undefined =>
    path.length === 0 ? undefined : (lines.get(path.join('.')) ?? lineOf(path.slice(0, -1)));
  return problems
    .map((problem) => ({ ...problem, line: problem.line ?? lineOf(problem.path) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ path, line, message }) => {
      const subject = path.length > 0 ? `${showKey(path)} ` : '';
      return printable(`${source.name}${line ? `:${line}` : ''}: ${subject}${message}`);
    });
}

/** Throws one error that lists all the problems, if there are any. */
export function refuseProblems(problems: Problem[]): void {
  if (problems.length === 0) return;
  const shown = problems.slice(0, MAX_SHOWN);
  const sources = [...new Set(shown.map((problem) => problem.source))];
  const lines = sources.flatMap((source) =>
    describe(
      source,
      shown.filter((problem) => problem.source === source),
    ),
  );
  if (problems.length > MAX_SHOWN) lines.push(`and ${problems.length - MAX_SHOWN} more`);
  throw new SandboxError(
    'INVALID_CONFIG',
    [`The settings have ${plural(problems.length, 'problem')}:`, ...lines].join('\n  '),
    'Correct them and run the command again. `ai sandbox init --example` prints every key with its meaning.',
  );
}
