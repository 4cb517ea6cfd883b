import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

// Each read of a stream makes a new buffer, and V8 lets 32 MB of them pile up before it looks. That would count against
// the sandbox's memory limit. For our own processes only: a library has no business collecting its caller's garbage.

const SWEEP_BYTES = 4 * 1024 * 1024;

let spent = 0;
let collect: NodeJS.GCFunction | undefined;

export function noteSpent({ length }: Buffer | string): void {
  spent += length;
  if (spent < SWEEP_BYTES) return;
  spent = 0;
  if (!collect) setFlagsFromString('--expose-gc');
  collect ??= runInNewContext('gc') as NodeJS.GCFunction;
  collect({ type: 'minor' });
}
