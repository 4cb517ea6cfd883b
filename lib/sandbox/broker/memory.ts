import { type ChildProcess, spawn } from 'node:child_process';
import { packageFile } from '../package-files.ts';
import { statePath } from '../state/home.ts';
import { processId } from '../state/process-id.ts';
import { writeStored } from '../state/store.ts';
import { helperEnv } from './client.ts';

// Keys must not reach the disk, yet a detached agent must outlive a killed broker. So a second process, the keeper,
// holds a copy of what the broker remembers. When the broker dies, the keeper starts the next and hands the copy over.

/** By sandbox name, then by key. */
export type Memory = Record<string, Record<string, unknown>>;

export interface BrokerRecord {
  pid: number;
  id: string;
  keeperPid?: number;
  keeperId?: string;
}

export const brokerRecordPath = (): string => statePath('broker.json');

const memory: Memory = {};
let keeper: ChildProcess | undefined;

export function recall(name: string, key: string): unknown {
  return memory[name]?.[key];
}

export function remember(name: string, key: string, value: unknown): void {
  if (JSON.stringify(recall(name, key)) === JSON.stringify(value)) return;
  memory[name] = { ...memory[name], [key]: value };
  keeper?.send({ name, values: memory[name] }, () => {});
}

export function forget(name: string): void {
  delete memory[name];
  keeper?.send({ name }, () => {});
}

/** Takes what an earlier broker remembered, where nothing newer is known. */
export function inherit(earlier: Memory): void {
  for (const [name, values] of Object.entries(earlier)) {
    for (const [key, value] of Object.entries(values)) if (recall(name, key) === undefined) remember(name, key, value);
  }
}

export function writeBrokerRecord(): void {
  const keeperPid = keeper?.pid;
  const record: BrokerRecord = {
    pid: process.pid,
    id: processId(),
    keeperPid,
    keeperId: keeperPid ? processId(keeperPid) : undefined,
  };
  try {
    writeStored(brokerRecordPath(), record);
  } catch (error) {
    // On a full disk the broker is needed all the more, to remove sandboxes.
    console.error(error);
  }
}

export function ensureKeeper(): void {
  if (keeper) return;
  const args = ['--jitless', '--no-expose-wasm', packageFile('dist/keeper.cjs')];
  keeper = spawn(process.execPath, args, {
    env: helperEnv(),
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  keeper
    .on('error', () => {})
    .once('close', () => {
      keeper = undefined;
      setTimeout(ensureKeeper, 1000);
    });
  for (const [name, values] of Object.entries(memory)) keeper.send({ name, values }, () => {});
  writeBrokerRecord();
}

/** For a broker that leaves on purpose. */
export function dismissKeeper(): void {
  keeper?.kill();
}

/** Tells the keeper that a client is about to start the next broker. */
export function expectSuccessor(): Promise<unknown> {
  return new Promise((resolve) => (keeper ? keeper.send({}, resolve) : resolve(undefined)));
}
