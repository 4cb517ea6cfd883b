import { rmSync } from 'node:fs';
import { inertArgs } from '../git/inert-git.ts';
import { type GitConfigEntry, isOn } from '../gitconfig/host-config.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import { bytePath, filesInTheWay, fromLatin1, nulInput, occupant } from '../shared/byte-paths.ts';
import { SandboxError } from '../shared/errors.ts';
import { GITLINK_MODE, type Git, PATIENT } from '../shared/git.ts';
import { someOf } from '../shared/text.ts';
import { type Change, listChanges } from './changes.ts';
import { storeGit } from './inert.ts';
import { readTarget, type Target } from './target.ts';

/** Refuses a result that would overwrite an untracked or ignored file of the user's. Gives its changes, in Latin-1. */
export async function requireRoom(
  { repo }: SandboxRecord,
  config: GitConfigEntry[],
  { branch, tip, checkout }: Target,
  result: string,
): Promise<Change[]> {
  const root = checkout?.workTree;
  if (!root) return [];
  const changes = await listChanges(storeGit(repo), tip, result, { encoding: 'latin1' });
  const fold = (path: string): string => (isOn(config, 'core.ignoreCase') ? path.toLowerCase() : path);
  const tracked = new Set(changes.filter(({ status }) => status !== 'added').map(({ path }) => fold(path)));
  const inTheWay = changes
    .filter(({ status, oldMode }) => status === 'added' || (status === 'type-changed' && oldMode === GITLINK_MODE))
    .filter(({ path, mode }) => mode !== GITLINK_MODE || !occupant(root, path)?.stat.isDirectory())
    .flatMap(({ path }) => filesInTheWay(root, path))
    .filter((path) => !tracked.has(fold(path)));
  if (inTheWay.length === 0) return changes;
  const message = `The merge into ${branch} would overwrite files that git does not track in ${root}: ${someOf([...new Set(inTheWay)].map(fromLatin1))}.`;
  throw new SandboxError('TARGET_DIRTY', message, 'Nothing was changed. Move them away, then merge again.');
}

/** For when git gave up part of the way through. These paths were clean or absent a moment ago. */
async function putBack(checkout: Git, inert: string[], tip: string, changes: Change[]): Promise<void> {
  const root = checkout.workTree as string;
  for (const { path } of changes.filter(({ status }) => status === 'added')) {
    const found = occupant(root, path);
    if (found?.path === path && !found.stat.isDirectory()) rmSync(bytePath(root, path));
  }
  await checkout.run([...inert, 'read-tree', '--reset', tip]);
  const input = nulInput(changes.filter(({ status }) => status !== 'added').map(({ path }) => path));
  await checkout.run([...inert, 'checkout-index', '--force', '--index', '-z', '--stdin'], { input, group: true });
}

/** Holds git's output until it has ended. Written to a pipe whose reader was killed, it would end git half-way. */
const QUIET_MERGE = 'alias.agent-infra-land=!f() { said=$(git merge "$@" 2>&1) || printf %s "$said" >&2; }; f';

/** What git says when it refuses before it writes a file. */
const REFUSED =
  /would be overwritten|would lose untracked|not uptodate|index\.lock|Not possible to fast-forward|GPG signature/;

/** Moves the target to `result`, with its checkout. One git process does it, in a group of its own, so killing us does not cut it short. */
export async function land(
  record: SandboxRecord,
  config: GitConfigEntry[],
  before: Target,
  result: string,
): Promise<void> {
  const { branch } = before;
  const target = await readTarget(record, branch);
  if (target.tip !== before.tip) {
    throw new SandboxError(
      'TARGET_MOVED',
      `${branch} moved while the merge was being prepared.`,
      'Nothing was changed. Merge again.',
    );
  }
  const action = `agent-infra: merge ${record.branch}`;
  const { checkout, tip } = target;
  if (!checkout) {
    const args = [...PATIENT, 'update-ref', '-m', action, branchRef(target), result, tip];
    await storeGit(record.repo).run(args, { group: true });
    return;
  }
  const changes = await requireRoom(record, config, target, result);
  const inert = inertArgs(config, record.config.git.trusted_filters);
  const settings = [...inert, ...PATIENT, '-c', `branch.${branch}.mergeOptions=`, '-c', QUIET_MERGE];
  const args = [
    ...settings,
    'agent-infra-land',
    '--ff-only',
    '--quiet',
    '--no-autostash',
    '--no-overwrite-ignore',
    result,
  ];
  const { stderr } = await checkout.run(args, { env: { GIT_REFLOG_ACTION: action }, group: true, allowFailure: true });
  const now = await checkout.resolve('HEAD');
  if (now === result) return;
  if (now === tip && !REFUSED.test(stderr)) await putBack(checkout, inert, tip, changes);
  const message = `Git could not update ${checkout.workTree}: ${stderr.trim()}`;
  throw new SandboxError('MERGE_FAILED', message, 'Nothing was changed. Mend that, then merge again.');
}
