import * as v from 'valibot';
import { SandboxError } from '../../shared/errors.ts';
import { OBJECT_ID } from '../../shared/git.ts';
import type { Unit, UnitState } from '../../shared/git-protocol.ts';
import { isRefName } from '../ref-name.ts';

/** How many branches, tags, stashes or set-aside commits one sandbox may have the host keep. */
export const MAX_KEPT = 5000;
const MAX_LFS_FILES = 100_000;

export const oid = v.pipe(v.string(), v.regex(OBJECT_ID), v.regex(/[^0]/));
const oids = v.pipe(v.array(oid), v.maxLength(MAX_KEPT));
const ownRef = v.pipe(v.string(), v.regex(/^refs\/(heads|tags|notes)\//), v.check(isRefName));

const unitState: v.GenericSchema<UnitState> = v.object({
  head: v.nullable(v.pipe(v.string(), v.maxLength(1024))),
  operation: v.nullable(v.pipe(v.string(), v.regex(/^[a-z-]{1,20}$/))),
  refs: v.pipe(v.record(ownRef, oid), v.maxEntries(MAX_KEPT)),
  stashes: oids,
  loose: oids,
  staged: oids,
  lfs: v.pipe(v.array(v.pipe(v.string(), v.regex(/^[0-9a-f]{64}$/))), v.maxLength(MAX_LFS_FILES)),
  mirrorId: v.nullable(v.pipe(v.string(), v.maxLength(64))),
});

const reply = v.object({ count: v.number(), units: v.objectWithRest({ '': unitState }, unitState) });

export interface InsideState {
  count: number;
  units: { '': UnitState } & Record<Unit, UnitState>;
}

/** Checks what the sandbox says of its git directories, before any of it reaches a git command. */
export function checkInsideState(value: unknown): InsideState {
  const result = v.safeParse(reply, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const where = `${v.getDotPath(issue) ?? ''}: ${issue.message}`.slice(0, 200);
  const hint = `Delete that ref in the sandbox. A sandbox may make up to ${MAX_KEPT} branches and tags.`;
  throw new SandboxError('SYNC_REFUSED', `The sandbox's git state cannot be taken (${where}).`, hint);
}
