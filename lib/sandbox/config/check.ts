import * as v from 'valibot';
import { isTable } from '../shared/table.ts';
import { readNamedFile, userFile } from './files.ts';
import { type Problem, pathInFile, type Source, showValue } from './problems.ts';
import { schema } from './schema.ts';
import type { Naming, Node, Setting, Table } from './setting.ts';
import { didYouMean, nearest } from './suggest.ts';

/** One key that one source sets. */
export interface Entry {
  source: Source;
  /** The profile that holds it, if any. */
  profile?: string;
  path: string[];
  setting: Setting;
  value: unknown;
  /** What is in the file that the value names. */
  content?: Buffer;
}

const TABLE_NAMES: Naming = {
  pattern: /^[a-z0-9][a-z0-9._-]{0,63}$/,
  must: 'must be named with lower-case letters, digits, ".", "_" and "-"',
  limit: { count: 100, of: 'tables' },
};

/** The path of every key below a node. */
export function keysOf(node: Node, path: string[] = []): string[][] {
  if (node.kind === 'setting') return [path];
  if (node.kind === 'named') return keysOf(node.each, [...path, '<name>']);
  return Object.entries(node.keys).flatMap(([key, child]) => keysOf(child, [...path, key]));
}

const FIXED_KEYS = keysOf(schema).filter((path) => !path.includes('<name>'));

/** Suggests a key of the same table, or the table in which this key belongs. */
function unknownKey(key: string, known: string[]): string {
  const match = nearest(key, known);
  if (match) return `is not a setting; did you mean "${match}"?`;
  const home = FIXED_KEYS.find((path) => path.at(-1) === key);
  if (home?.length === 1) return 'is not a setting here; move it above the first [table]';
  if (home) return `is not a setting here; it belongs under [${home.slice(0, -1).join('.')}]`;
  return `is not a setting; there are ${known.join(', ')}`;
}

/** Checks all that one source sets, and gathers its entries and its problems. */
class Checker {
  readonly entries: Entry[] = [];
  readonly profiles: string[] = [];
  private profile: string | undefined;

  constructor(
    private readonly source: Source,
    private readonly problems: Problem[],
  ) {}

  file({ profiles, ...rest }: Record<string, unknown>): void {
    this.node(schema, rest, []);
    for (const [name, data] of this.names(profiles ?? {}, ['profiles'])) {
      this.profiles.push(name);
      this.profile = name;
      this.node(schema, data, []);
    }
  }

  node(node: Node, data: unknown, path: string[]): void {
    if (node.kind === 'setting') this.setting(node, data, path);
    else if (node.kind === 'table') this.table(node, data, path);
    else for (const [name, value] of this.names(data, path, node.naming)) this.node(node.each, value, [...path, name]);
  }

  private report(path: string[], message: string): void {
    this.problems.push({
      source: this.source,
      path: pathInFile(this.profile, path),
      message,
    });
  }

  private pairs(data: unknown, path: string[]): [string, unknown][] {
    if (isTable(data)) return Object.entries(data).filter(([, value]) => value !== undefined);
    this.report(path, 'must be a table: a [header] in single brackets, with its keys below');
    return [];
  }

  private names(data: unknown, path: string[], { pattern, must, limit }: Naming = TABLE_NAMES): [string, unknown][] {
    const pairs = this.pairs(data, path);
    if (pairs.length > limit.count) this.report(path, `must have at most ${limit.count} ${limit.of}`);
    return pairs.slice(0, limit.count).filter(([name]) => {
      if (!pattern.test(name)) this.report([...path, name], must);
      return pattern.test(name);
    });
  }

  private table({ keys }: Table, data: unknown, path: string[]): void {
    const given = new Map(this.pairs(data, path));
    const isFileTop = path.length === 0 && !this.profile && this.source.owner !== 'options';
    const known = [...Object.keys(keys), ...(isFileTop ? ['profiles'] : [])];
    for (const [key, value] of given) {
      if (Object.hasOwn(keys, key)) this.node(keys[key] as Node, value, [...path, key]);
      else this.report([...path, key], unknownKey(key, known));
    }
    for (const [key, child] of Object.entries(keys)) {
      if (child.kind !== 'setting') continue;
      if (child.required && isTable(data) && !given.has(key)) this.report([...path, key], 'is missing');
      if (child.rival && key > child.rival && given.has(key) && given.has(child.rival)) {
        this.report([...path, key], `cannot be set together with ${child.rival}; keep one`);
      }
    }
  }

  private setting(setting: Setting, data: unknown, path: string[]): void {
    const { source, profile } = this;
    if (setting.trust === 'user' && source.owner === 'repository') {
      this.report(path, `cannot be set by a repository; move it to ${userFile()}`);
      return;
    }
    const result = v.safeParse(setting.schema, data, { abortPipeEarly: true });
    for (const issue of result.issues ?? []) {
      const keys = (issue.path ?? []).map((step) => step.key).filter((key) => typeof key === 'string');
      const given = issue.path?.at(-1)?.value ?? data;
      // A key pasted under [credentials] or [env] by mistake must not reach a log.
      const shown =
        path[0] === 'credentials' || path[0] === 'env' || typeof given === 'object' ? '' : `(${showValue(given)}) `;
      this.report([...path, ...keys], `${shown}${issue.message}`);
    }
    if (!result.success) return;
    if (source.owner === 'repository' && setting.onlyUser?.(result.output)) {
      this.report(path, `(${showValue(result.output)}) cannot be set by a repository; move it to ${userFile()}`);
      return;
    }
    const entry = { source, profile, path, setting, value: result.output };
    const file = setting.file ? readNamedFile(source, entry.value as string) : undefined;
    if (file && 'fault' in file) this.report(path, file.fault);
    else this.entries.push(file ? { ...entry, value: file.path, content: file.content } : entry);
  }
}

/** Gives the valid entries of a source and the names of its profiles, and adds the rest to `problems`. */
export function check(
  source: Source,
  data: Record<string, unknown>,
  problems: Problem[],
): { entries: Entry[]; profiles: string[] } {
  const checker = new Checker(source, problems);
  if (source.owner === 'options') checker.node(schema, data, []);
  else checker.file(data);
  return checker;
}

/** Checks the lists of names, which one file may define and another use. */
export async function checkChoices(entries: Entry[]): Promise<Problem[]> {
  const problems: Problem[] = [];
  const keys = entries.map((entry) => entry.path);
  for (const { source, profile, path, setting, value } of entries) {
    if (!setting.choices) continue;
    const choices = await setting.choices(keys);
    for (const name of (value as string[]).filter((item) => !choices.includes(item))) {
      const help = didYouMean(name, choices) || `; there are ${choices.join(', ')}`;
      problems.push({ source, path: pathInFile(profile, path), message: `(${showValue(name)}) is not known${help}` });
    }
  }
  return problems;
}
