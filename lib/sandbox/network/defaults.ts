import { join } from 'node:path';
import { type BaseRecord, foldersOf } from '../records/record.ts';
import { readCached, writeStored } from '../state/store.ts';

/** Inside, on loopback. */
export const PROXY_PORT = 13128;

/** What a sandbox may reach without being told. It is worked out at each start, from the user's own environment. */
export interface Defaults {
  /** The agents' endpoints and the public registries. */
  allow: string[];
  /** The registries and mirrors that the user's own settings name. */
  allowPrivate: string[];
  /** The origins of the registries that the user had a credential for. */
  authenticated: string[];
  /** The origins of the registries on the host's loopback, which programs inside dial without the proxy. */
  local: string[];
  /** The families of its runtimes, whose tools' credentials it may use. */
  families: string[];
}

function pathOf(record: BaseRecord): string {
  return join(foldersOf(record).root, 'network.json');
}

export function logPath(record: BaseRecord): string {
  return join(foldersOf(record).root, 'network-log.json');
}

export function readDefaults(record: BaseRecord): Defaults {
  return (
    readCached<Defaults>(pathOf(record)) ?? { allow: [], allowPrivate: [], authenticated: [], local: [], families: [] }
  );
}

export function writeDefaults(record: BaseRecord, defaults: Defaults): void {
  writeStored(pathOf(record), defaults);
}
