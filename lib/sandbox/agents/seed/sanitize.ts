import { basename } from 'node:path';
import { hasUrlSecret, isReference, isSecretName, mayHoldSecret, redactor } from '../../shared/secrets.ts';
import { isTable } from '../../shared/table.ts';
import type { Table } from './merge.ts';
import { withoutPasswords } from './passwords.ts';

const VARIABLES = /^(?:env|environment|headers|http_?headers|query_params)$/i;
const LAUNCH_KEYS = ['command', 'args', 'url', 'httpUrl', 'serverUrl'];
const MAX_DEPTH = 32;

/** Gives a function that rewrites whole paths, and paths below them. The longest that matches wins. */
export function pathRewriter(moves: ReadonlyMap<string, string>): (text: string) => string {
  const sources = [...moves.keys()].filter((path) => path.length > 1).sort((a, b) => b.length - a.length);
  if (sources.length === 0) return (text) => text;
  const any = sources.map((path) => path.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
  const pattern = new RegExp(`(?<![\\w.~})-])(?:${any})(?![\\w-]|\\.\\w)`, 'g');
  return (text) => text.replace(pattern, (path) => moves.get(path) ?? path);
}

/** Makes the host's settings fit for a sandbox, and notes by name what it leaves out. */
export class Sanitizer {
  readonly leftOut = new Set<string>();
  private readonly redact: (text: string) => string;
  private readonly rewrite: (text: string) => string;

  constructor(env: NodeJS.ProcessEnv, moves: ReadonlyMap<string, string>) {
    this.redact = redactor(env);
    this.rewrite = pathRewriter(moves);
  }

  text(name: string, text: string, isPublished = false): string {
    // What others published holds none of the user's passwords, and its code is best left whole.
    const redacted = this.redact(isPublished ? text : withoutPasswords(name, text));
    if (redacted !== text) this.leftOut.add(`a key in ${name}`);
    return this.rewrite(redacted);
  }

  table(table: Table, path: string[] = []): Table {
    const entries = Object.entries(table).map(([key, value]) => [key, this.value(value, [...path, key])] as const);
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  private value(value: unknown, path: string[]): unknown {
    if (this.isSecret(value, path)) {
      this.leftOut.add(path.join('.'));
      return undefined;
    }
    if (isTable(value)) return this.table(value, path);
    if (Array.isArray(value)) {
      const items = value.map((item, index) => this.value(item, index === 0 ? path : [...path, String(index)]));
      return items.filter((item) => item !== undefined);
    }
    if (typeof value !== 'string') return value;
    // A launcher is wherever the host's package manager put it; inside, it is on PATH.
    const launcher = path.at(-1) === 'command' && /^\/.*\/(?:bin|shims)\/(?:npx|node|uvx?|bunx?|deno)$/.test(value);
    return launcher ? basename(value) : this.rewrite(value);
  }

  private isSecret(value: unknown, path: string[]): boolean {
    if (path.length > MAX_DEPTH) return true;
    if (isReference(value) || typeof value === 'boolean') return false;
    const [key = '', parent = ''] = [path.at(-1), path.at(-2)];
    if (isTable(value)) {
      // A server is no use with part of its command line gone, so all of it goes.
      const launch = LAUNCH_KEYS.flatMap((name) => value[name]).filter((part) => typeof part === 'string');
      return mayHoldSecret(launch) || launch.some((part) => this.redact(part) !== part);
    }
    if (VARIABLES.test(parent) || VARIABLES.test(key)) return true;
    if (Array.isArray(value)) return isSecretName(key);
    return typeof value === 'string' && (isSecretName(key) || hasUrlSecret(value) || this.redact(value) !== value);
  }
}
