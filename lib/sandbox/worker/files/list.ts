import { constants, lstatSync, type Stats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { codeOf, unlessMissing } from '../../shared/errors.ts';
import type { FileEntry, FileRequest, Listing } from '../../shared/file-protocol.ts';
import { fileError, Pinned, requireRoot, withPinned } from './confine.ts';

/** Under the limit of one reply. */
const MAX_LISTING_BYTES = 15 * 1024 * 1024;

function typeOf(stats: Stats): FileEntry['type'] {
  if (stats.isSymbolicLink()) return 'symlink';
  if (stats.isDirectory()) return 'directory';
  return stats.isFile() ? 'file' : 'other';
}

export async function listFolder(request: FileRequest & { recursive?: boolean; limit: number }): Promise<Listing> {
  const listing: Listing = { entries: [], truncated: false };
  let bytes = 0;

  async function walk(folder: Pinned, prefix: string): Promise<void> {
    const subfolders: [Buffer, string][] = [];
    // As bytes, so that a name which is not UTF-8 is still listed.
    for (const name of await readdir(folder.path, 'buffer')) {
      const pinnedPath = Buffer.concat([Buffer.from(`${folder.path}/`), name]);
      const stats = unlessMissing(() => lstatSync(pinnedPath));
      if (!stats) continue;
      const [path, type] = [prefix + name.toString(), typeOf(stats)];
      const entry = { path, type, size: stats.size, modifiedMs: Math.floor(stats.mtimeMs) };
      bytes += Buffer.byteLength(JSON.stringify(entry)) + 1;
      listing.truncated = listing.entries.length >= request.limit || bytes > MAX_LISTING_BYTES;
      if (listing.truncated) return;
      listing.entries.push(entry);
      if (request.recursive && type === 'directory') subfolders.push([pinnedPath, path]);
    }
    for (const [pinnedPath, path] of subfolders) {
      if (listing.truncated) return;
      const pinning = Pinned.at(pinnedPath, constants.O_DIRECTORY | constants.O_NOFOLLOW);
      await withPinned(pinning, (subfolder) => walk(subfolder, `${path}/`)).catch((error) => {
        // Since it was seen, it may have gone or become something else.
        if (!['ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '')) throw fileError(error, `${request.path}/${path}`);
      });
    }
  }

  await withPinned(Pinned.at(request.path), (folder) => {
    requireRoot(request, folder.realPath, 'read');
    return walk(folder, '');
  });
  return listing;
}
