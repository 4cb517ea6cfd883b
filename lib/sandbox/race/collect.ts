import { execInSandbox } from '../exec/collect.ts';
import { syncSandbox } from '../lifecycle/sync.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';

const PATIENCE = { timeoutMs: 300_000, maxOutputBytes: 2048 };
/** A user with no identity can still compare the results. */
const IDENTITY =
  'git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || export GIT_AUTHOR_NAME=agent-infra GIT_COMMITTER_NAME=agent-infra EMAIL=agent-infra@localhost';
/** An agent that was stopped in the midst of a git command leaves its lock. Nothing else runs by now. */
const UNLOCK = 'rm -f "$(git rev-parse --git-path index.lock)"';

async function runGit(record: SandboxRecord, script: string, message: string, { signal }: Operation): Promise<void> {
  const argv = ['sh', '-c', `${IDENTITY}; ${script}`];
  const { exitCode, stderr } = await execInSandbox(record, { ...PATIENCE, argv, signal, stdin: message });
  if (exitCode === 0) return;
  const hint = `Its files are kept. Look with \`ai sandbox exec ${shellQuote(record.branch)} git status\`.`;
  throw new SandboxError('COMMIT_FAILED', `Git could not record the work in ${record.branch}: ${stderr.trim()}`, hint);
}

async function syncOrThrow(record: SandboxRecord, operation: Operation): Promise<void> {
  let status = await syncSandbox(record, operation);
  // Agents often make a branch of their own, by habit.
  if (status.state === 'off-branch') status = await syncSandbox(record, { ...operation, adopt: true });
  if (status.state !== 'synced') throw new SandboxError('UNSYNCED_WORK', status.message ?? '', status.hint ?? '');
}

/** Brings all that an agent did onto its branch on the host, with one more commit for what it left uncommitted. */
export async function collectWork(
  record: SandboxRecord,
  message: string,
  { halted, ...operation }: Operation & { halted?: boolean },
): Promise<void> {
  if (halted) await runGit(record, UNLOCK, '', operation);
  await syncOrThrow(record, operation);
  const commit = 'git add -A && { git diff --cached --quiet || git commit -q --no-verify --cleanup=whitespace -F -; }';
  await runGit(record, commit, message, operation);
  await syncOrThrow(record, operation);
}

/** What the check wrote is not the agent's work, and would stand in the way of `merge` and `rm`. */
export function setAsideLeftovers(record: SandboxRecord, operation: Operation): Promise<void> {
  return runGit(record, 'git stash push -q --include-untracked -m "Left by the check"', '', operation);
}
