import { join } from 'node:path';
import type { Field } from './field.ts';
import type { Box, Column, Medians, Sample } from './types.ts';

export const SANDBOX_TOOLS: Column[] = ['ai CLI', 'ai library', 'Sandcastle', 'devcontainer', 'by hand'];

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** A sandbox that has run its first command. */
export async function readyBox(field: Field, column: Column): Promise<Box & { branch: string }> {
  const box = await field.create(column);
  await box.exec(['true']);
  return box;
}

/** Times the making of sandboxes, all at once, each to the end of its first command. Then removes them. */
export async function timeCreate(field: Field, column: Column, count = 1): Promise<number> {
  let results: PromiseSettledResult<Box>[] = [];
  const time = await timed(async () => {
    results = await Promise.allSettled(Array.from({ length: count }, () => readyBox(field, column)));
  });
  for (const result of results) {
    if (result.status === 'rejected') throw result.reason;
    await field.discard(result.value);
  }
  return time;
}

/** The quicker of the peers that finished on Docker. */
export function bestPeer(median: Medians): number {
  const times = [median('docker', 'Sandcastle'), median('docker', 'devcontainer')].filter(Number.isFinite);
  return times.length > 0 ? Math.min(...times) : Number.NaN;
}

export function nodeStart(field: Field): Sample {
  const empty = field.world.write(join(field.world.root, 'empty.cjs'), '');
  return () => timed(() => field.run('node', empty));
}
