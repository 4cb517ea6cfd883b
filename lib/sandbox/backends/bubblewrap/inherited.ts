import { readdirSync, readFileSync } from 'node:fs';
import { unlessMissing } from '../../shared/errors.ts';

type Stdio = ('pipe' | 'ignore' | number)[];

const CLOSE_ON_EXEC = 0o2000000;
/** Node itself keeps those below this from its children. */
const FIRST_UNMARKED = 16;

function isInherited(descriptor: number): boolean {
  const flags = /^flags:\s*(\d+)/m.exec(
    unlessMissing(() => readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8')) ?? '',
  )?.[1];
  return flags !== undefined && (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
}

/**
 * A file that the user's shell holds open, as after `exec 200>lock`, would pass through Node and bwrap into the sandbox.
 * Node cannot close it for a child alone, so the child gets `cover` in its place.
 */
export function coverInherited(stdio: Stdio, cover: number): Stdio {
  const open = readdirSync('/proc/self/fd').map(Number);
  const inherited = open.filter((descriptor) => descriptor >= FIRST_UNMARKED && isInherited(descriptor));
  const length = Math.max(stdio.length - 1, ...inherited) + 1;
  return Array.from({ length }, (_, at) => stdio[at] ?? (inherited.includes(at) ? cover : 'ignore'));
}
