import { SandboxError } from '../../shared/errors.ts';
import type { Git, Refs } from '../../shared/git.ts';
import type { UnitState } from '../../shared/git-protocol.ts';
import { records } from '../../shared/text.ts';
import { importLfsFiles, importObjects, type Source } from './import-objects.ts';
import { MAX_KEPT } from './inside-state.ts';

// Under a sandbox's prefix the host has `heads/` and `tags/` as they are inside, and by commit id `stash/`, `staged/`
// and `kept/`. Those three only grow, and whatever a named ref stops reaching goes to `kept/`. So nothing that was
// ever synced becomes unreachable, and the host's `gc` spares all that the sandbox borrows for it.

/** Moves named refs under a prefix, or deletes those given as `null`, keeping what they would let go of. */
export async function setKeptRefs(
  git: Git,
  prefix: string,
  kept: Refs,
  changes: Record<string, string | null>,
): Promise<void> {
  const old = Object.keys(changes).flatMap((ref) => kept[ref] ?? []);
  const staying = Object.values({ ...kept, ...changes }).flatMap((oid) => (oid ? `^${oid}` : []));
  const input = [...old, ...staying, ''].join('\n');
  const dropped = new Set(old.length > 0 ? records(await git.text(['rev-list', '--stdin'], { input })) : []);
  const pins = Object.fromEntries(old.filter((oid) => dropped.has(oid)).map((oid) => [`${prefix}kept/${oid}`, oid]));
  await git.setRefs(pins);
  await git.setRefs(changes);
  for (const [ref, oid] of Object.entries({ ...pins, ...changes })) {
    if (oid) kept[ref] = oid;
    else delete kept[ref];
  }
}

/** Copies to the host everything that a git directory inside holds. `kept` is what the host has, and is updated. */
export async function keepWork(source: Source, state: UnitState, prefix: string, kept: Refs): Promise<void> {
  const byId = (folder: string, oids: string[]): [string, string][] =>
    oids.map((oid) => [`${prefix}${folder}/${oid}`, oid]);
  const wanted = new Map([
    ...Object.entries(state.refs).map(([ref, oid]): [string, string] => [prefix + ref.slice('refs/'.length), oid]),
    ...byId('stash', state.stashes),
    ...byId('staged', state.staged),
    ...byId('kept', state.loose),
  ]);
  const gone = Object.keys(kept).filter((ref) => /^(heads|tags)\//.test(ref.slice(prefix.length)) && !wanted.has(ref));
  const moved = [...wanted].filter(([ref, oid]) => kept[ref] !== oid);
  await importLfsFiles(source, state.lfs);
  if (gone.length + moved.length === 0) return;
  if (Object.keys(kept).length > 4 * MAX_KEPT) {
    const hint = `Delete those that you do not need with \`git update-ref -d\`, or remove the sandbox and create it again.`;
    throw new SandboxError('SYNC_REFUSED', `The host keeps over ${4 * MAX_KEPT} refs under ${prefix}.`, hint);
  }
  const haves = new Set(Object.values(kept));
  const wants = new Set(moved.map(([, oid]) => oid).filter((oid) => !haves.has(oid)));
  if (wants.size > 0) await importObjects(source, [...wants], [...haves]);
  await setKeptRefs(source.git, prefix, kept, Object.fromEntries([...gone.map((ref) => [ref, null]), ...moved]));
}
