import { lendObjects } from '../git/lend.ts';
import { leadingSide, type Side } from '../git/sync/direction.ts';
import type { Round } from '../git/sync/round.ts';
import { type SyncStatus, syncCommand } from '../git/sync/status.ts';
import { pointerInode } from '../git/worktree.ts';
import { type SandboxRecord, sandboxFolder, worktreeGit } from '../records/record.ts';
import { type Entry, type FileTree, filesBusy, isPresent } from '../shared/file-tree.ts';
import { makePrivateFolder } from '../state/home.ts';
import { Trees } from './trees.ts';
import { type Difference, decide, type Verdict } from './verdicts.ts';

const SHOWN_PATHS = 5;

interface Scene {
  base: string;
  files: Record<Side, string>;
  tips: Record<Side, string>;
  agreed: string;
  /** The side whose tip supersedes the other's. */
  lead?: Side;
  /** The side whose tip the branch is about to take. */
  moving?: Side;
}

type Compared = Difference & { entries: Record<Side | 'base', Entry> };

async function compare(tree: FileTree, { base, files, tips, agreed, lead, moving }: Scene): Promise<Compared[]> {
  const [differing, byHost] = await Promise.all([tree.diff(files.host, files.sandbox), tree.diff(base, files.host)]);
  if (differing.size === 0) return [];
  // These matter only where the host has changed something.
  const diff = (from: string, to: string): ReturnType<FileTree['diff']> => tree.diff(byHost.size > 0 ? from : to, to);
  const [bySandbox, hostDirty, sandboxDirty, committed] = await Promise.all([
    diff(base, files.sandbox),
    diff(tips.host, files.host),
    diff(tips.sandbox, files.sandbox),
    diff(lead === 'sandbox' || tips.host === tips.sandbox ? tips.host : agreed, tips.host),
  ]);
  return [...differing].map(([path, [host, sandbox]]) => {
    const superseded = lead === 'host' && committed.has(path) && !sandboxDirty.has(path);
    return {
      path,
      entries: { host, sandbox, base: byHost.get(path)?.[0] ?? host },
      present: { host: isPresent(host), sandbox: isPresent(sandbox) },
      edited: {
        // A file that is as the host's tip has it holds no edit, so `git restore` gives way to the sandbox.
        host: byHost.has(path) && (hostDirty.has(path) || committed.has(path)),
        sandbox: bySandbox.has(path) && !superseded,
      },
      incoming: moving === 'host' && committed.has(path),
    };
  });
}

function clashStatus(record: SandboxRecord, clashes: Compared[]): SyncStatus {
  const names = clashes.slice(0, SHOWN_PATHS).map(({ path }) => Buffer.from(path, 'latin1').toString().slice(0, 200));
  const more = clashes.length > SHOWN_PATHS ? ` and ${clashes.length - SHOWN_PATHS} more` : '';
  return {
    state: 'diverged',
    message: `Changed both in the host's worktree and in the sandbox: ${names.join(', ')}${more}. The branch waits.`,
    hint: `Run ${syncCommand(record, '--keep sandbox')} or \`--keep host\`; the other side's files are saved in ${sandboxFolder(record.name, 'replaced')}.`,
  };
}

async function saveLosers(
  record: SandboxRecord,
  tree: FileTree,
  scene: Scene,
  clashes: Compared[],
  keep: Side,
): Promise<void> {
  const loser = keep === 'host' ? 'sandbox' : 'host';
  const paths = clashes.filter(({ present }) => present[loser]).map(({ path }) => path);
  if (paths.length === 0) return;
  const folder = sandboxFolder(record.name, 'replaced', `${new Date().toISOString().replaceAll(':', '.')}-${loser}`);
  await tree.copyOut(scene.files[loser], paths, makePrivateFolder(folder));
}

/**
 * Does for a remote sandbox what a shared folder does for a local one, just before the branch moves. Gives the status
 * that holds the branch where both sides have changed a file.
 */
export async function levelFiles(
  { record, inside, sync, keep, signal }: Round,
  tips: Record<Side, string>,
  paused: boolean,
): Promise<SyncStatus | undefined> {
  // Its missing files would look like edits.
  if (pointerInode(record) !== record.pointerInode) filesBusy(new Error("The host's worktree is being deleted."));
  const trees = new Trees(record, inside, signal);
  const tree = trees.host;
  const agreed = sync.agreed ?? record.start.commit;
  const reads = [trees.readHost(), trees.readSandbox()] as const;
  await Promise.allSettled(reads);
  const [host, sandbox] = await Promise.all(reads);
  if (host === sandbox) {
    trees.base = host;
    return undefined;
  }
  const [base = agreed] = await tree.git.existing(trees.base ? [trees.base] : []);
  await trees.fetch(sandbox, [`${base}^{tree}`, `${tips.sandbox}^{tree}`]);

  const level = tips.host === tips.sandbox;
  const lead = level ? undefined : await leadingSide(worktreeGit(record), tips, agreed);
  const moving = paused || level ? undefined : (lead ?? keep);
  const scene: Scene = { base, files: { host, sandbox }, tips, agreed, lead, moving };
  const compared = await compare(tree, scene);
  const verdicts = decide(compared, keep);
  const those = (...wanted: (Verdict | false)[]): Compared[] =>
    compared.filter(({ path }) => wanted.includes(verdicts.get(path) as Verdict));
  const from = (side: Side | 'base', list: Compared[]): [string, Entry][] =>
    list.map(({ path, entries }) => [path, entries[side]]);
  const clashes = those('clash');
  if (keep) await saveLosers(record, tree, scene, clashes, keep);

  const toSandbox = await tree.overlay(sandbox, from('host', those('host', keep === 'host' && 'clash')));
  const toHost = await tree.overlay(toSandbox, from('host', those('stays', !keep && 'clash')));
  await tree.write(host, toHost).catch(filesBusy);
  // The commit goes first, so that its files need not travel twice.
  if (toSandbox !== sandbox) await lendObjects(record, inside, [tips.host]);
  await trees.writeSandbox(sandbox, toSandbox, tips.host);
  trees.base = await tree.overlay(toSandbox, from('base', those('stays', !keep && 'clash')));
  // Where the branch has diverged too, that is the thing to tell.
  return clashes.length > 0 && !keep && (level || lead) ? clashStatus(record, clashes) : undefined;
}
