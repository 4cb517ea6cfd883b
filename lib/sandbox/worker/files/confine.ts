import { readlinkSync, realpathSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { getSystemErrorMap } from 'node:util';
import { codeOf, SandboxError, toSandboxError, unlessMissing } from '../../shared/errors.ts';
import type { FileRequest, Root } from '../../shared/file-protocol.ts';

// A path that is checked and then used can be swapped for a link in between. So a file is first pinned, by a descriptor
// that neither reads it nor waits on a FIFO; the kernel says where that really is; and it is used only through the pin.

/** Linux's O_PATH, which Node does not name. */
const PIN_ONLY = 0o10000000;

export class Pinned {
  /** Leads to the pinned file, whatever becomes of its name. */
  readonly path: string;

  private constructor(readonly handle: FileHandle) {
    this.path = `/proc/self/fd/${handle.fd}`;
  }

  static async at(path: string | Buffer, flags = 0): Promise<Pinned> {
    return new Pinned(await open(path, PIN_ONLY | flags));
  }

  get realPath(): string {
    return readlinkSync(this.path);
  }
}

/** Pins a path for as long as `work` takes. */
export async function withPinned<T>(pinning: Promise<Pinned>, work: (pinned: Pinned) => Promise<T>): Promise<T> {
  const pinned = await pinning;
  try {
    return await work(pinned);
  } finally {
    await pinned.handle.close();
  }
}

/** The deepest root that holds a real path. Throws where there is none, or it does not allow the access. */
export function requireRoot({ path, roots }: FileRequest, realPath: string, access: 'read' | 'write'): Root {
  const [root] = roots
    // The folders above a root may be links in the image. The root's own name may be the sandbox's to replace.
    .map((each) => ({ ...each, path: each.path.replace(/^.+(?=\/)/, (above) => realFolder(above, roots)) }))
    .filter((each) => `${realPath}/`.startsWith(each.path.replace(/\/?$/, '/')))
    .sort((a, b) => b.path.length - a.path.length || Number(a.writable) - Number(b.writable));
  if (root && (root.writable || access === 'read')) return root;
  const allowed = roots.filter(({ writable }) => writable || access === 'read').map((each) => each.path);
  const hint = `Use a path in ${allowed.join(', ')}.`;
  if (root) throw new SandboxError('READ_ONLY', `${path} is read-only.`, hint);
  throw new SandboxError('OUTSIDE_ROOTS', `${path} leads outside the sandbox's folders.`, hint);
}

function realFolder(folder: string, roots: Root[]): string {
  const replaceable = roots.some(({ path, writable }) => writable && `${folder}/`.startsWith(`${path}/`));
  return replaceable ? folder : (unlessMissing(() => realpathSync.native(folder)) ?? folder);
}

export function notAFile(path: string): SandboxError {
  return new SandboxError('NOT_A_FILE', `${path} is not a regular file.`, 'Name a file, or list a folder.');
}

const FAILURES: Record<string, [code: string, hint: string]> = {
  ENOENT: ['FILE_NOT_FOUND', 'List its folder to see what is there.'],
  ENOTDIR: ['NOT_A_FOLDER', 'A part of the path is a file. Check it.'],
  EISDIR: ['NOT_A_FILE', 'Name a file, or list a folder.'],
  EACCES: ['PERMISSION_DENIED', 'Change its permissions with `chmod` inside.'],
  EPERM: ['PERMISSION_DENIED', 'Change its permissions with `chmod` inside.'],
  EROFS: ['READ_ONLY', 'Write in another folder.'],
  EBUSY: ['READ_ONLY', 'It is mounted there. Write another file.'],
  ELOOP: ['INVALID_PATH', 'Remove the links that lead to each other.'],
  ENAMETOOLONG: ['INVALID_PATH', 'Use names of up to 255 bytes.'],
};

/** Words a system error with the caller's path, not the pin's. */
export function fileError(error: unknown, path: string): SandboxError {
  const failure = FAILURES[codeOf(error) ?? ''];
  if (!failure) return toSandboxError(error);
  const [, words = codeOf(error)] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
  return new SandboxError(failure[0], `${path}: ${words}.`, failure[1]);
}
