import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { workerOf } from '../broker/client.ts';
import type { FeatureContext } from '../features.ts';
import { seedGitDir } from '../git/seed.ts';
import { readSyncRecord, SYNCED, saveSyncRecord } from '../git/sync/status.ts';
import { linkTasks } from '../lifecycle/tasks-share.ts';
import { branchRef, foldersOf, type SandboxRecord, worktreeGit } from '../records/record.ts';
import { allSettled } from '../shared/concurrency.ts';
import { isPresent, UNFILLED_FILE } from '../shared/file-tree.ts';
import { Git } from '../shared/git.ts';
import { MIRRORED_PREFIXES, type Unit } from '../shared/git-protocol.ts';
import { INSIDE } from '../shared/layout.ts';
import { copyIndex } from '../shared/move-branch.ts';
import { type Destination, sendObjects, sendPack } from './objects.ts';
import { itemsOf, notSent, pointerItem, sendByWorker, textItem } from './parcel.ts';
import { FILES_ANSWER, Trees } from './trees.ts';

// The host makes the git directory as it does for any sandbox. No remote one can reach that copy, so it can be read.

/** What the refs of the git directory that the host made point at. */
function seededTips(record: SandboxRecord, unit: Unit): string[] {
  const read = (name: string): string => readFileSync(join(foldersOf(record).git, unit, name), 'utf8');
  return (read('HEAD') + read('packed-refs')).match(/^[0-9a-f]{40,}/gm) ?? [];
}

async function sendPointers(record: SandboxRecord, context: FeatureContext): Promise<void> {
  const items = record.submodules.map(({ path, unit }) => pointerItem(path, unit));
  if (items.length > 0) await sendByWorker(record, INSIDE.workspace, items, context);
}

/** A new sandbox is `launching` still. It lacks everything, so all that it is to get is made ready meanwhile. */
async function send(
  record: SandboxRecord,
  commit: string,
  context: FeatureContext,
  launching?: Promise<void>,
): Promise<void> {
  const { submodules, repo } = record;
  const { signal } = context;
  const fresh = launching !== undefined;
  const inside = workerOf(record);
  const trees = new Trees(record, inside, signal);
  const items = itemsOf(foldersOf(record).git);
  if (!items) throw notSent('the index is too large.');

  const sendGitDir = async (): Promise<void> => {
    await launching;
    if (fresh) context.onProgress?.({ type: 'step', message: 'Sending the repository' });
    await sendByWorker(record, INSIDE.git, [textItem(UNFILLED_FILE, ''), ...items], context);
  };
  const sendHistory = async (): Promise<string> => {
    const to = (unit: Unit): Destination => ({ inside, unit, git: new Git(join(repo.commonDir, unit)), signal });
    const units = submodules.map(({ unit }) => unit);
    const sending = sendGitDir();
    await allSettled([sending, fresh && sendPack(to(''), seededTips(record, ''), [], sending)]);
    for (const unit of fresh ? units : ['', ...units]) await sendObjects(to(unit), seededTips(record, unit));
    return trees.readSandbox();
  };
  // A new worktree's only ignored files are ours: hooks, and the link to the tasks.
  const [found, files] = await allSettled([sendHistory(), trees.readHost(fresh)]);
  if (!fresh) await trees.fetch(found, []);
  // Whatever a workspace that lost only its git directory holds is the newer.
  const kept = fresh ? [] : [...(await trees.host.diff(files, found))].filter(([, [, entry]]) => isPresent(entry));
  const wanted = await trees.host.overlay(
    files,
    kept.map(([path, [, entry]]) => [path, entry]),
  );
  await trees.writeSandbox(found, wanted, commit);
  trees.base = files;
  await sendPointers(record, context);
  await inside.call('remote.finishFill', { submodules }, FILES_ANSWER);
}

/** Gives a new remote sandbox its git directory, the history and the files, once it has been launched. */
export function fill(record: SandboxRecord, launching: Promise<void>, context: FeatureContext): Promise<void> {
  linkTasks(record);
  return send(record, record.start.commit, context, launching);
}

/** Makes the git directory anew at the host's tip. Sent as it first was, it would take the host's branch back there. */
async function reseed(record: SandboxRecord, { hostGitConfig }: FeatureContext): Promise<string> {
  const [git, gitDir, ref] = [worktreeGit(record), foldersOf(record).git, branchRef(record)];
  const refs = await git.refs(...MIRRORED_PREFIXES);
  const commit = refs[ref] ?? readSyncRecord(record).agreed ?? record.start.commit;
  const config = readFileSync(join(gitDir, 'config'));
  seedGitDir({
    gitDir,
    unit: '',
    hostGitDir: record.repo.commonDir,
    hostConfig: hostGitConfig,
    ref,
    commit,
    refs,
    settings: [],
  });
  writeFileSync(join(gitDir, 'config'), config);
  copyIndex(join(git.gitDir, 'index'), join(gitDir, 'index'));
  saveSyncRecord(record, { agreed: commit, status: SYNCED });
  return commit;
}

/** Sync would take the branches that a new git directory lacks for deleted, and keep them only while the sandbox lives. */
async function keepLostBranches(record: SandboxRecord): Promise<string[]> {
  const [git, heads] = [worktreeGit(record), `${record.keptPrefix}heads/`];
  const tip = await git.resolve(branchRef(record));
  const lost = Object.entries(await git.refs(heads))
    .filter(([, oid]) => oid !== tip)
    .map(([ref, oid]) => [`${record.keptPrefix}lost/${oid.slice(0, 12)}/${ref.slice(heads.length)}`, oid] as const);
  await git.setRefs(Object.fromEntries(lost));
  return lost.map(([ref]) => ref);
}

/** Fills a sandbox that was started again and has lost a volume, from what is left. */
export async function refillIfLost(record: SandboxRecord, context: FeatureContext): Promise<void> {
  const inside = workerOf(record);
  const tell = (lost: string, more = ''): void => {
    const message = `The volume of ${record.branch} has lost its ${lost}, as of the last sync. Ignored files, such as dependencies, come back with \`ai sandbox setup\`.${more}`;
    context.onProgress?.({ type: 'notice', message });
  };
  if ((await inside.call('remote.filled', {}, FILES_ANSWER)) === true) {
    if ((await inside.call('remote.restoreFiles', {}, FILES_ANSWER)) !== true) return;
    tell('files. They are back');
    return sendPointers(record, context);
  }
  const lost = await keepLostBranches(record);
  const where = ` The branches that were only in the sandbox are on the host, under ${record.keptPrefix}lost/.`;
  tell("repository. It is filled again from the host's worktree", lost.length > 0 ? where : '');
  await send(record, await reseed(record, context), context);
}
