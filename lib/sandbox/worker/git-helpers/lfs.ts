import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { toSandboxError } from '../../shared/errors.ts';
import { INSIDE } from '../../shared/layout.ts';
import { hostGit } from './long-call.ts';

/** git-lfs renames a download into its store, so it has to be on the same mount. */
const DOWNLOADS = `${INSIDE.git}/lfs/tmp`;

async function download(oid: string, size: number): Promise<object> {
  const path = `${DOWNLOADS}/${randomUUID()}`;
  try {
    await mkdir(DOWNLOADS, { recursive: true });
    await pipeline((await hostGit.open('remote.lfs', { oid, size })).stream, createWriteStream(path));
    return { path };
  } catch (error) {
    await rm(path, { force: true });
    const { message, hint } = toSandboxError(error);
    return { error: { code: 1, message: `${message} ${hint}` } };
  }
}

/** A standalone transfer agent for git-lfs. */
export async function runLfsAgent(): Promise<void> {
  const say = (message: object): unknown => process.stdout.write(`${JSON.stringify(message)}\n`);
  for await (const line of createInterface({ input: process.stdin })) {
    const { event, oid, size } = JSON.parse(line);
    if (event === 'init') say({});
    else if (event === 'download') say({ event: 'complete', oid, ...(await download(oid, size)) });
    // New content syncs to the host, which uploads it in the push that follows.
    else if (event === 'upload') say({ event: 'complete', oid });
    else return;
  }
}
