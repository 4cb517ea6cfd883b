import { lstatSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { TomlError } from 'smol-toml';
import { codeOf, namesIn, SandboxError, unlessMissing } from '../shared/errors.ts';
import { expandHome, isWithin } from '../shared/host-paths.ts';
import { statePath } from '../state/home.ts';
import { readUntrusted } from '../state/untrusted-file.ts';
import type { Problem, Source } from './problems.ts';

const MAX_FILE_BYTES = 256 * 1024;
const MAX_NESTING = 16;

export function userFile(): string {
  return statePath('config.toml');
}

export function repositoryFile(repoRoot: string): string {
  return join(repoRoot, '.agent-infra.toml');
}

/** An empty folder of that name is what holds it against a sandbox over the checkout. */
export function hasRepositoryFile(repoRoot: string): boolean {
  const path = repositoryFile(repoRoot);
  const found = unlessMissing(() => lstatSync(path));
  return found !== undefined && !(found.isDirectory() && namesIn(path).length === 0);
}

/** The user's files may be links, as dotfile managers make them. */
function readOwn(path: string): Buffer | undefined {
  const stat = unlessMissing(() => statSync(path));
  if (stat && (!stat.isFile() || stat.size > MAX_FILE_BYTES)) {
    throw new Error(`${path} is not an ordinary file of up to ${MAX_FILE_BYTES} bytes.`);
  }
  return stat && readFileSync(path);
}

function causeOf(error: unknown): string {
  if (codeOf(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA') return 'is not UTF-8 text; save it as UTF-8';
  const { message } = error as Error;
  return `cannot be read: ${message}${error instanceof SandboxError ? ` ${error.hint}` : ''}`;
}

function syntaxCause({ message, line, column }: TomlError, text: string): string {
  // The rest of the message quotes the file, which may hold a secret.
  const cause = message.split('\n')[0]?.replace('Invalid TOML document: ', '');
  const odd = /[^\t -~]/u.exec(text.split('\n')[line - 1]?.slice(column - 1, column + 1) ?? '')?.[0];
  const code = odd?.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  const advice = cause === 'invalid value' ? '; text needs quotes' : '';
  const help = code ? `; replace the character U+${code} there with a plain space, quote or line end` : advice;
  return `not valid TOML at column ${column}: ${cause}${help}`;
}

/** The text of a settings file, unless it is missing or has a problem. */
export function readSource(source: Source, problems: Problem[]): string | undefined {
  const { owner, name, folder } = source;
  try {
    const bytes = owner === 'user' ? readOwn(name) : readUntrusted(folder, relative(folder, name), MAX_FILE_BYTES);
    // The parser would keep CRLF inside multi-line strings, where it breaks shell commands.
    return bytes && new TextDecoder('utf-8', { fatal: true }).decode(bytes).replaceAll('\r\n', '\n');
  } catch (error) {
    problems.push({ source, path: [], message: causeOf(error) });
    return undefined;
  }
}

/** Reads a settings file. One that is missing, or has a problem, holds nothing. */
export async function readToml(
  owner: 'user' | 'repository',
  path: string,
  problems: Problem[],
): Promise<{ source: Source; data: Record<string, unknown> }> {
  const source: Source = { owner, name: path, folder: dirname(path) };
  source.text = readSource(source, problems);
  if (!source.text) return { source, data: {} };
  const toml = await import('smol-toml');
  try {
    return { source, data: toml.parse(source.text, { maxDepth: MAX_NESTING }) };
  } catch (error) {
    if (!(error instanceof toml.TomlError)) throw error;
    problems.push({ source, path: [], line: error.line, message: syntaxCause(error, source.text) });
    return { source, data: {} };
  }
}

/** Finds and reads a file that a setting names. A repository may name only its own files. */
export function readNamedFile(source: Source, written: string): { path: string; content: Buffer } | { fault: string } {
  const path = resolve(source.folder, expandHome(written, process.env));
  try {
    const real = unlessMissing(() => realpathSync(path));
    if (real && source.owner === 'repository' && !isWithin(real, realpathSync(source.folder))) {
      return { fault: 'must name a file inside the repository' };
    }
    const content = real && readOwn(real);
    return content ? { path, content } : { fault: `names a file that does not exist: ${path}` };
  } catch (error) {
    return { fault: causeOf(error) };
  }
}
