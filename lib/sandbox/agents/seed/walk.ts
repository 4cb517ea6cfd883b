import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { basename, isAbsolute, join, sep } from 'node:path';
import { codeOf } from '../../shared/errors.ts';
import { isWithin } from '../../shared/host-paths.ts';
import { isSecretFile, isSecretPlace } from '../../shared/secrets.ts';

const MAX_FILES = 20_000;
const MAX_BYTES = 64 * 1024 * 1024;
const MAX_DEPTH = 32;
/** `.system` holds the skills that Codex installs by itself. */
const IGNORED = new Set(['.git', '.DS_Store', '.system', '.agent-infra']);

export interface HostFile {
  /** Its path in the seed. */
  name: string;
  source: string;
  executable: boolean;
  /** Changes when the file does. */
  version: string;
}

export interface WalkRules {
  /** Whether a path may be a step on the way to a file. Every part of it but the last is real. */
  passes(path: string): boolean;
  /** Whether a link may lead to this real path. */
  reaches(target: string): boolean;
  leftOut: Set<string>;
}

/** The real path, unless the way there leads through a place that `passes` refuses. */
function resolveLinks(path: string, passes: WalkRules['passes']): string | undefined {
  const parts = path.split(sep);
  let here: string = sep;
  for (let links = 0; parts.length > 0; ) {
    const next = join(here, parts.shift() ?? '');
    if (!passes(next) || links > MAX_DEPTH) return undefined;
    if (lstatSync(next).isSymbolicLink()) {
      const target = readlinkSync(next);
      parts.unshift(...target.split(sep));
      if (isAbsolute(target)) here = sep;
      links++;
    } else here = next;
  }
  return here;
}

class TooLarge extends Error {}

/** The regular files at or below `source`, with links resolved. It gives none of a tree that is past the limits. */
export function walk(source: string, name: string, { passes, reaches, leftOut }: WalkRules): HostFile[] {
  const files: HostFile[] = [];
  let [entries, bytes] = [0, 0];
  const visit = (found: string, name: string, above: string[]): void => {
    if (IGNORED.has(basename(name))) return;
    try {
      const entry = lstatSync(found, { throwIfNoEntry: false });
      if (!entry) return;
      const isLink = entry.isSymbolicLink();
      const path = isLink || above.length === 0 ? resolveLinks(found, passes) : found;
      if (!path || !passes(path) || isSecretFile(name) || (isLink && (isSecretPlace(path) || !reaches(path)))) {
        leftOut.add(name);
        return;
      }
      if (isLink && above.some((folder) => isWithin(folder, path))) return;
      const stat = isLink ? lstatSync(path) : entry;
      bytes += stat.isFile() ? stat.size : 0;
      if (++entries > MAX_FILES || bytes > MAX_BYTES || above.length > MAX_DEPTH) throw new TooLarge();
      if (stat.isDirectory()) {
        for (const child of readdirSync(path)) visit(join(path, child), join(name, child), [...above, path]);
      } else if (stat.isFile()) {
        const version = `${stat.ino} ${stat.size} ${stat.ctimeMs}`;
        files.push({ name, source: path, executable: (stat.mode & 0o100) !== 0, version });
      }
    } catch (error) {
      if (!['ENOENT', 'ENOTDIR', 'ELOOP', 'EACCES'].includes(codeOf(error) ?? '')) throw error;
      leftOut.add(`${name} (unreadable)`);
    }
  };
  try {
    visit(source, name, []);
    return files;
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    leftOut.add(`${name} (over ${MAX_FILES} files, ${MAX_BYTES / 2 ** 20} MiB or ${MAX_DEPTH} levels)`);
    return [];
  }
}
