import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, SandboxError, unlessMissing } from '../shared/errors.ts';

/**
 * Reads a file below a folder that a sandbox can write: through no symlink, only a regular file, and only up to a
 * size. Gives `undefined` where it is missing.
 */
export function readUntrusted(root: string, relative: string, maxBytes: number): Buffer | undefined {
  const path = unlessMissing(() => join(realpathSync(root), relative));
  if (path === undefined) return undefined;
  const refuse = (why: string): SandboxError =>
    new SandboxError('UNSAFE_FILE', `${path} ${why}.`, `Replace it with an ordinary file of up to ${maxBytes} bytes.`);
  let fd: number | undefined;
  try {
    fd = unlessMissing(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
  } catch (error) {
    throw ['ELOOP', 'ENXIO'].includes(codeOf(error) ?? '') ? refuse('is a symlink or a socket') : error;
  }
  if (fd === undefined) return undefined;
  try {
    const stat = fstatSync(fd);
    // Asking where the open file is leaves no moment in which to swap a folder for a link.
    const real = realpathSync.native(process.platform === 'linux' ? `/proc/self/fd/${fd}` : path);
    if (real !== path || lstatSync(path).ino !== stat.ino) throw refuse('is behind a symlink');
    if (!stat.isFile()) throw refuse('is not a regular file');
    if (stat.size > maxBytes) throw refuse('is too large');
    const data = Buffer.alloc(stat.size);
    return data.subarray(0, readSync(fd, data));
  } finally {
    closeSync(fd);
  }
}
