import { createReadStream, existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Readable, Writable } from 'node:stream';
import { lastValue } from '../gitconfig/host-config.ts';
import { SandboxError } from '../shared/errors.ts';
import { lfsPath } from '../shared/git-protocol.ts';
import type { Access } from './access.ts';
import { remoteFailure, remoteGit } from './remote-git.ts';

/** Whether the host holds any LFS content, which a push may then have to upload. */
export function usesLfs(access: Access): boolean {
  return existsSync(join(lfsStore(access), 'objects'));
}

function lfsStore({ repo, config }: Access): string {
  return resolve(repo.commonDir, lastValue(config, 'lfs.storage') || 'lfs');
}

/** The content of an LFS object, which the host downloads first where it lacks it and `online` allows. */
export async function readLfsObject(
  access: Access,
  { oid, size, online }: { oid: string; size: number; online: boolean },
): Promise<Readable> {
  const path = lfsPath(oid, lfsStore(access));
  if (online && !existsSync(path)) {
    const input = `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`;
    const output = new Writable({ write: (_chunk, _encoding, done) => done() });
    const args = ['-c', 'lfs.fetchinclude=', '-c', 'lfs.fetchexclude=', 'lfs', 'smudge'];
    const result = await remoteGit(access, args, { input, output });
    if (result.exitCode !== 0) throw remoteFailure('lfs fetch', result);
  }
  if (existsSync(path)) return createReadStream(path);
  throw new SandboxError(
    'LFS_MISSING',
    `The host lacks the LFS object ${oid}.`,
    'Run `git lfs fetch --all` on the host.',
  );
}
