import { codeOf, SandboxError } from '../../shared/errors.ts';
import type { Git, Refs } from '../../shared/git.ts';
import type { UnitState } from '../../shared/git-protocol.ts';
import { records } from '../../shared/text.ts';
import { importLfsFiles, importObjects, type Source } from './import-objects.ts';
import { MAX_KEPT } from './inside-state.ts';

// Under a sandbox's prefix the host has `heads/`, `tags/` and `notes/` as they are inside, and by commit id `stash/`,
// `staged/` and `kept/`. Those three only grow, and whatever a named ref stops reaching goes to `kept/`. So nothing that
// was ever synced becomes unreachable, and the host's `gc` spares all that the sandbox borrows for it.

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

/** How many malformed commits of one sandbox are passed over. */
const MAX_REFUSED = 100;

/**
 * A malformed commit stays in the reflog after it is amended, and must not hold up sync for ever. So when the host
 * refuses a pack, the commits that only a reflog reaches are tried one by one, and the bad ones are added to `refused`.
 */
async function importWork(
  source: Source,
  wants: string[],
  loose: string[],
  haves: string[],
  refused: Set<string>,
): Promise<void> {
  try {
    await importObjects(source, [...wants, ...loose], haves);
  } catch (error) {
    if (codeOf(error) !== 'SYNC_REFUSED' || loose.length === 0) throw error;
    if (wants.length > 0) await importObjects(source, wants, haves);
    for (const oid of loose) {
      await importObjects(source, [oid], [...haves, ...wants]).catch((cause) => {
        if (!/fsck error/.test(cause.message) || refused.size >= MAX_REFUSED) throw cause;
        refused.add(oid);
      });
    }
  }
}

/**
 * Copies to the host everything that a git directory inside holds. `kept` is what the host has, and is updated; it
 * has `hostTip` too.
 */
export async function keepWork(
  source: Source,
  state: UnitState,
  prefix: string,
  kept: Refs,
  { refused, hostTip }: { refused: Set<string>; hostTip?: string },
): Promise<void> {
  const byId = (folder: string, oids: string[]): [string, string][] =>
    oids.map((oid) => [`${prefix}${folder}/${oid}`, oid]);
  const named = new Map([
    ...Object.entries(state.refs).map(([ref, oid]): [string, string] => [prefix + ref.slice('refs/'.length), oid]),
    ...byId('stash', state.stashes),
    ...byId('staged', state.staged),
  ]);
  const loose = (): [string, string][] =>
    byId('kept', state.loose).filter(([ref, oid]) => !kept[ref] && !refused.has(oid));
  const gone = Object.keys(kept).filter(
    (ref) => /^(heads|tags|notes)\//.test(ref.slice(prefix.length)) && !named.has(ref),
  );
  const moved = [...named].filter(([ref, oid]) => kept[ref] !== oid);
  await importLfsFiles(source, state.lfs);
  if (gone.length + moved.length + loose().length === 0) return;
  if (Object.keys(kept).length > 4 * MAX_KEPT) {
    const hint = `Delete those that you do not need with \`git update-ref -d\`, or remove the sandbox and create it again.`;
    throw new SandboxError('SYNC_REFUSED', `The host keeps over ${4 * MAX_KEPT} refs under ${prefix}.`, hint);
  }
  const haves = new Set([...Object.values(kept), ...(hostTip ? [hostTip] : [])]);
  const lacking = (refs: [string, string][]): string[] =>
    [...new Set(refs.map(([, oid]) => oid))].filter((oid) => !haves.has(oid));
  const [wants, unnamed] = [lacking(moved), lacking(loose())];
  if (wants.length + unnamed.length > 0) await importWork(source, wants, unnamed, [...haves], refused);
  await setKeptRefs(
    source.git,
    prefix,
    kept,
    Object.fromEntries([...gone.map((ref) => [ref, null]), ...moved, ...loose()]),
  );
}
