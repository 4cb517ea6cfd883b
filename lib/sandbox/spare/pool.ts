import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Plan } from '../backends/types.ts';
import { sandboxLock } from '../lifecycle/locked.ts';
import type { BaseRecord } from '../records/record.ts';
import { isLocked } from '../state/lock.ts';
import { discardSpare } from './discard.ts';
import { type Model, makeSpare, modelOf, type Running } from './make.ts';
import { hasPlan, isReady, spareFolders, spareKey } from './spare.ts';

// The broker's spares: for each repository as many as it last had creates at once, while it has a sandbox running.

/** A spare starts once no `create` has run for this long, so that it slows neither that nor the first command. */
const CALM_MS = 200;
const MAX_SPARES = 10;

const running = new Set<Running>();
/** By repository, the last `create` and the names of those that overlapped with it. */
const wanted = new Map<string, { model: Model; together: string[] }>();
const creating = new Set<string>();
let queue: Promise<unknown> = Promise.resolve();
let queued = 0;

/** One at a time, so that whoever waits for a discard waits for a start that is under way too. */
function enqueue(work: () => Promise<unknown>): Promise<unknown> {
  queued++;
  queue = queue
    .then(work)
    .catch(console.error)
    .finally(() => queued--);
  return queue;
}

export function hasSpares(): boolean {
  return queued + running.size > 0;
}

/** Left by a broker that was killed. */
export function discardOldSpares(): void {
  for (const folder of spareFolders()) void enqueue(() => discardSpare(folder));
}

const readyFor = (commonDir: string): Running[] =>
  [...running].filter(({ spare }) => spare.repo.commonDir === commonDir && isReady(spare.plan.folder));

async function discard(one: Running): Promise<void> {
  running.delete(one);
  await discardSpare(one.spare.plan.folder).finally(() => one.connection.destroy());
}

async function replenish(commonDir: string): Promise<void> {
  const want = wanted.get(commonDir);
  if (!want) return;
  const { model, together } = want;
  const suits = ({ spare }: Running): boolean =>
    basename(spare.plan.folder).startsWith(spareKey(model.record)) && hasPlan(spare, model.plan);
  try {
    await Promise.all(readyFor(commonDir).flatMap((one) => (suits(one) ? [] : discard(one))));
    // Another `create`, or the end of the last sandbox, does not wait for the rest.
    for (let count = readyFor(commonDir).length; count < together.length && wanted.get(commonDir) === want; count++)
      await startFor(model);
  } finally {
    if (wanted.get(commonDir) === want) wanted.delete(commonDir);
  }
}

async function startFor(model: Model): Promise<void> {
  const one = await makeSpare(model);
  running.add(one);
  const end = (): unknown => running.has(one) && enqueue(() => discard(one));
  const timer = setTimeout(end, Date.parse(one.spare.expiresAt) - Date.now());
  one.connection.once('close', () => {
    clearTimeout(timer);
    end();
  });
}

const isCreating = (name: string): boolean => isLocked(sandboxLock(name));

async function whenCalm(): Promise<void> {
  for (let calm = false; ; ) {
    await sleep(CALM_MS);
    const busy = [...creating].some(isCreating);
    if (calm && !busy) break;
    calm = !busy;
  }
  creating.clear();
  for (const commonDir of wanted.keys()) void enqueue(() => replenish(commonDir));
}

/** Has a spare started for the `create` after this one. */
export function wantSpare(record: BaseRecord, plan: Plan): void {
  const earlier = wanted.get(record.repo.commonDir)?.together.filter((name) => name !== record.name) ?? [];
  const together = [...(earlier.some(isCreating) ? earlier : []), record.name].slice(-MAX_SPARES);
  wanted.set(record.repo.commonDir, { model: modelOf(record, plan), together });
  if (creating.size === 0) void whenCalm();
  creating.add(record.name);
}

/** Sends a taken spare's worker to its sandbox's own socket. Gives whether it was still there. */
export function handOverSpare(instance: string): boolean {
  const one = [...running].find(({ spare }) => spare.plan.name === instance);
  if (!one || one.connection.destroyed) return false;
  running.delete(one);
  one.connection.destroy();
  return true;
}

/** Discards the spares of every other repository, and those that are about to start. */
export async function keepSparesOf(commonDirs: Set<string | undefined>): Promise<void> {
  const all = [...wanted.keys(), ...[...running].map(({ spare }) => spare.repo.commonDir)];
  for (const commonDir of new Set(all.filter((one) => !commonDirs.has(one)))) {
    wanted.delete(commonDir);
    await enqueue(() => Promise.all(readyFor(commonDir).map(discard)));
  }
}
