import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { access, type FileHandle, lstat, mkdir, open, readlink, rename, rm } from 'node:fs/promises';
import { posix } from 'node:path';
import { codeOf, SandboxError } from '../../shared/errors.ts';
import type { FileRequest } from '../../shared/file-protocol.ts';
import { notAFile, Pinned, requireRoot, withPinned } from './confine.ts';

const MAX_LINKS = 40;

/** A file that is written beside its destination, and takes its place only when it is whole. */
export interface Draft {
  file: FileHandle;
  commit(): Promise<void>;
  /** Deletes it, unless it was committed. */
  close(): Promise<void>;
}

function unless(code: string): (error: unknown) => undefined {
  return (error) => {
    if (codeOf(error) !== code) throw error;
  };
}

/** Pins a folder, making what is missing of it, but nothing outside the writable roots. */
async function pinFolder(request: FileRequest, path: string): Promise<Pinned> {
  const found = await Pinned.at(path, constants.O_DIRECTORY).catch(unless('ENOENT'));
  if (found) return found;
  const name = posix.basename(path);
  return withPinned(pinFolder(request, posix.dirname(path)), async (parent) => {
    requireRoot(request, posix.join(parent.realPath, name), 'write');
    await mkdir(`${parent.path}/${name}`).catch(unless('EEXIST'));
    return Pinned.at(`${parent.path}/${name}`, constants.O_DIRECTORY);
  });
}

/** Gives the draft, which then owns the pin, or where the link of that name leads. */
async function draftIn(folder: Pinned, name: string, request: FileRequest, mode?: number): Promise<Draft | string> {
  const destination = `${folder.path}/${name}`;
  const realPath = posix.join(folder.realPath, name);
  const old = await lstat(destination).catch(unless('ENOENT'));
  if (old?.isSymbolicLink()) {
    const target = await readlink(destination);
    return target.startsWith('/') ? target : `${folder.realPath}/${target}`;
  }
  const root = requireRoot(request, realPath, 'write');
  if (old && !old.isFile()) throw notAFile(request.path);
  if (old) await access(destination, constants.W_OK);
  // A file that is mounted by itself cannot be renamed over, so its draft is copied in.
  const mounted = root.path === realPath;
  const draft = `${mounted ? '/tmp' : folder.path}/.agent-infra-${randomUUID()}.tmp`;
  const file = await open(draft, 'wx+', 0o600);
  return {
    file,
    async commit() {
      if (!mounted) {
        await file.chmod(mode ?? (old ? old.mode & 0o777 : 0o644));
        return rename(draft, destination);
      }
      const target = await open(destination, constants.O_WRONLY | constants.O_TRUNC | constants.O_NOFOLLOW);
      try {
        for await (const chunk of file.createReadStream({ start: 0, autoClose: false })) await target.writeFile(chunk);
        if (mode !== undefined) await target.chmod(mode);
      } finally {
        await target.close();
      }
    },
    async close() {
      await Promise.allSettled([rm(draft, { force: true }), file.close()]);
      await folder.handle.close();
    },
  };
}

export async function startDraft(request: FileRequest & { mode?: number }): Promise<Draft> {
  let path = request.path;
  for (let links = 0; links < MAX_LINKS; links++) {
    if (/\/\.{0,2}$/.test(path)) throw notAFile(request.path);
    const folder = await pinFolder(request, posix.dirname(path));
    let found: Draft | string | undefined;
    try {
      found = await draftIn(folder, posix.basename(path), request, request.mode);
    } finally {
      if (typeof found !== 'object') await folder.handle.close();
    }
    if (typeof found === 'object') return found;
    path = found;
  }
  throw new SandboxError('INVALID_PATH', `${request.path} leads through too many links.`, 'Remove the loop.');
}
