import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { workerOf } from '../broker/client.ts';
import { foldersOf, type SandboxRecord } from '../records/record.ts';
import { unlessMissing } from '../shared/errors.ts';
import { run } from '../shared/run.ts';
import { STAGING } from '../shared/setup-result.ts';
import { TIME_LIMIT_MS } from './helper.ts';

/**
 * Gives a sandbox a copy of a saved setup, and uses the copy up. The host only renames to the top of a mount, which
 * the sandbox cannot swap for a link, and reads nothing. The worker does the rest, with renames too.
 */
export async function handOver(record: SandboxRecord, copy: string): Promise<void> {
  const { workspace, git, home } = foldersOf(record);
  // A file keeps its label when it is renamed.
  if (record.engine.selinux && record.config.selinux.relabel) await run('chcon', ['-hR', '--reference', home, copy]);
  unlessMissing(() => renameSync(join(copy, 'workspace'), join(workspace, STAGING)));
  unlessMissing(() => renameSync(join(copy, 'hooks'), join(git, STAGING)));
  renameSync(copy, join(home, STAGING));
  await workerOf(record).call('setup.unpack', {}, { timeoutMs: TIME_LIMIT_MS });
}
