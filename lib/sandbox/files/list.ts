import type { Reached } from '../base-handle.ts';
import { badChannel } from '../channel/frames.ts';
import { SandboxError } from '../shared/errors.ts';
import type { FileEntry, Listing } from '../shared/file-protocol.ts';
import { openFileCall } from './request.ts';
import type { ListFilesOptions } from './types.ts';

const MAX_ENTRIES = 100_000;
const TYPES: unknown[] = ['file', 'directory', 'symlink', 'other'];

/** A caller may join these paths to a folder on the host, so none may lead out of it. */
function checked(entry: Partial<FileEntry> | null): FileEntry {
  const { path, type, size, modifiedMs } = entry ?? {};
  if (typeof path !== 'string' || /(^|\/)\.{0,2}(\/|$)|\0/.test(path) || !type || !TYPES.includes(type)) {
    throw badChannel('an impossible entry of a folder');
  }
  return { path, type, size: Number(size), modifiedMs: Number(modifiedMs) };
}

/** At most `limit` entries. */
export async function listSome(
  sandbox: Reached,
  path: string,
  { recursive, signal }: ListFilesOptions,
  limit: number,
): Promise<Listing> {
  const { result, stream } = await openFileCall<Listing>(sandbox, 'files.list', path, { recursive, limit }, signal);
  stream.destroy();
  if (!Array.isArray(result?.entries)) throw badChannel('a malformed listing');
  const entries = result.entries.slice(0, limit).map(checked);
  return { entries: entries.sort((a, b) => (a.path < b.path ? -1 : 1)), truncated: result.truncated === true };
}

export async function listWhole(sandbox: Reached, path: string, options: ListFilesOptions): Promise<FileEntry[]> {
  const { entries, truncated } = await listSome(sandbox, path, options, MAX_ENTRIES);
  if (!truncated) return entries;
  const cause = `${path} has more than the ${entries.length} entries that fit in one listing.`;
  throw new SandboxError('TOO_MANY_FILES', cause, 'List its folders one at a time.');
}
