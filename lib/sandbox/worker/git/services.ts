import { createReadStream, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Services, Streamed } from '../../channel/calls.ts';
import type { RestoreRequest } from '../../shared/checkpoint-protocol.ts';
import { Git } from '../../shared/git.ts';
import {
  HOST_TIP_PREFIX,
  lfsPath,
  type Mirror,
  type MirrorUpdate,
  STAGED_PREFIX,
  type Unit,
} from '../../shared/git-protocol.ts';
import { INSIDE, ROOT } from '../../shared/layout.ts';
import { finishMove, moveBranch } from '../../shared/move-branch.ts';
import { records } from '../../shared/text.ts';
import { restorePart } from '../checkpoints/restore.ts';
import { savePart } from '../checkpoints/save.ts';
import { adoptHead } from './adopt.ts';
import { applyMirror, updateMirror } from './mirror.ts';
import { type PackRequest, pack } from './pack.ts';
import { followRename } from './rename.ts';
import { readUnitState } from './state.ts';
import { unsyncedSubmodules } from './unsynced.ts';
import { changeCount, markSynced, watchGitDir } from './watch.ts';

const project = new Git(INSIDE.git, INSIDE.workspace);
export const gitOf = (unit: Unit): Git => (unit ? new Git(join(INSIDE.git, unit), INSIDE.workspace) : project);

let queue: Promise<unknown> = Promise.resolve();

/** A new broker may ask while a call from the one that was killed is still at work. */
export function inTurn<P>(service: (params: P) => Promise<unknown>): (params: P) => Promise<unknown> {
  return (params) => {
    const result = queue.then(() => service(params));
    queue = result.catch(() => {});
    return result;
  };
}

/** Watches those of the units that are there, and gives them. */
function watchUnits(units: Unit[]): Unit[] {
  const present = units.filter((unit) => !unit || existsSync(join(gitOf(unit).gitDir, 'HEAD')));
  for (const unit of present) watchGitDir(gitOf(unit).gitDir);
  return present;
}

export const gitServices: Services = {
  'git.watch': ({ units }: { units: Unit[] }) => watchUnits(['', ...units]),

  'git.state': inTurn(async ({ ref, units }: { ref: string; units: Unit[] }) => {
    await finishMove(project);
    await followRename(project, ref);
    const present = watchUnits(units);
    const count = changeCount();
    const states = present.map(async (unit) => [unit, await readUnitState(gitOf(unit), ref)]);
    return { count, units: Object.fromEntries(await Promise.all(states)) };
  }),

  /** For a sandbox that has just started, where any lock is one that a killed git left. */
  'git.recover': inTurn(async () => {
    // On the host backend, the user's own git may hold one.
    if (ROOT) return;
    for (const name of readdirSync(INSIDE.git, { recursive: true, encoding: 'utf8' })) {
      if (name.endsWith('.lock')) rmSync(join(INSIDE.git, name), { force: true });
    }
    await finishMove(project);
  }),

  'git.synced': ({ count }: { count: number }) => markSynced(count),

  'git.mirror': inTurn(({ mirror, ref }: { mirror: Mirror; ref: string }) => applyMirror(project, mirror, ref)),

  'git.updateMirror': inTurn(({ update, ref }: { update: MirrorUpdate; ref: string }) =>
    updateMirror(project, update, ref),
  ),

  'git.move': inTurn((move: { ref: string; from: string; to: string }) =>
    moveBranch(project, { ...move, stagedPrefix: STAGED_PREFIX, shieldGitlinks: false }),
  ),

  'git.showHostTip': inTurn(({ branch, tip }: { branch: string; tip: string | null }) =>
    project.setRefs({ [HOST_TIP_PREFIX + branch]: tip }),
  ),

  'git.adopt': inTurn(({ branch }: { branch: string }) => adoptHead(project, branch)),

  'checkpoint.save': inTurn(savePart),

  'checkpoint.restore': inTurn(async ({ parts }: { parts: RestoreRequest[] }) => {
    for (const part of parts) await restorePart(part);
  }),

  /** Uncommitted changes that only git inside can see: those in its index, and in submodules. */
  async 'git.changes'(): Promise<string[]> {
    const { stdout } = await project.run([
      'status',
      '--porcelain',
      '-z',
      '--no-renames',
      '-uall',
      '--ignore-submodules=none',
    ]);
    const changed = records(stdout, '\0').map((line) => line.slice(3));
    const nested = (await unsyncedSubmodules(project)).map((path) => `${path} (commits that only the sandbox has)`);
    return [...nested, ...changed].slice(0, 1000);
  },

  'git.pack': ({ unit, ...request }: PackRequest & { unit: Unit }) => pack(gitOf(unit), request),

  'git.lfs': ({ unit, oid }: { unit: Unit; oid: string }) =>
    new Streamed((output) => pipeline(createReadStream(join(gitOf(unit).gitDir, lfsPath(oid))), output)),
};
