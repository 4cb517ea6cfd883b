import { lstatSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Mount } from '../backends/types.ts';
import { SandboxError } from '../shared/errors.ts';

/**
 * Makes the point of each mount that lies in another, as the user and through no symlink. An engine would make it as
 * root, and would follow a link that the agent left there.
 */
export function prepareMountPoints(mounts: Mount[]): void {
  mounts.forEach(({ source, target, volume }, at) => {
    const outer = mounts.slice(0, at).findLast((mount) => target.startsWith(`${mount.target}/`));
    if (!outer || outer.readOnly) return;
    const parts = posix.relative(outer.target, target).split('/');
    let path = outer.source;
    parts.forEach((part, depth) => {
      path = join(path, part);
      const folder = depth < parts.length - 1 || volume || statSync(source).isDirectory();
      const found = lstatSync(path, { throwIfNoEntry: false });
      // A checkout may be making the same folder.
      if (!found && folder) mkdirSync(path, { recursive: true });
      else if (!found) writeFileSync(path, '', { flag: 'wx' });
      else if (!(folder ? found.isDirectory() : found.isFile())) {
        const message = `${path} is not a plain ${folder ? 'folder' : 'file'}, so ${target} cannot be mounted.`;
        throw new SandboxError('UNSAFE_MOUNT_POINT', message, 'Delete it, then start the sandbox again.');
      }
    });
  });
}
