import { readHostGitConfig } from '../gitconfig/host-config.ts';
import { syncSandbox } from '../lifecycle/sync.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { type SignedBranch, signCommits } from './rewrite.ts';
import { findSigner } from './signer.ts';

async function requireSynced(record: SandboxRecord, operation: Operation): Promise<void> {
  const { state, message = '', hint = '' } = await syncSandbox(record, operation);
  if (state !== 'synced') throw new SandboxError('UNSYNCED_WORK', message, hint);
}

/** Signs, in this process, the unsigned commits that only the sandbox's branch has. The sandbox follows. */
export async function signBranch(record: SandboxRecord, operation: Operation = {}): Promise<SignedBranch> {
  const { repo, branch } = record;
  const signer = await findSigner(repo, await readHostGitConfig(repo.commonDir), process.env);
  await requireSynced(record, operation);
  const result = await signCommits(new Git(repo.commonDir), signer, branch, operation.signal);
  await requireSynced(record, operation);
  return result;
}
