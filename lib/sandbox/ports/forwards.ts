import { shortHash } from '../records/names.ts';
import { type BaseRecord, sandboxFolder } from '../records/record.ts';
import { readCached, writeStored } from '../state/store.ts';

export interface Forward {
  /** The port inside. */
  port: number;
  hostPort: number;
  url: string;
}

export interface StoredForward {
  port: number;
  hostPort: number;
  /** Asked for with `port`, so it stays whatever the settings list. */
  asked: boolean;
}

/** Above the ports that people choose, and below those that systems hand out to clients. */
const FIRST_PORT = 20_000;
const PORT_COUNT = 12_000;

/** The host ports to try for a port inside, in an order that is the same whenever the sandbox is made. */
export function candidatePorts(name: string, port: number, count: number): number[] {
  return Array.from(
    { length: count },
    (_, attempt) => FIRST_PORT + (Number.parseInt(shortHash(`${attempt}`, `${port}`, name), 16) % PORT_COUNT),
  );
}

export function readForwards({ name }: BaseRecord): StoredForward[] {
  return readCached<{ forwards: StoredForward[] }>(sandboxFolder(name, 'ports.json'))?.forwards ?? [];
}

export function saveForwards({ name }: BaseRecord, forwards: StoredForward[]): void {
  writeStored(sandboxFolder(name, 'ports.json'), { forwards });
}
