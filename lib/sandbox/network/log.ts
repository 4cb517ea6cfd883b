import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { readCached, writeStored } from '../state/store.ts';
import type { Verdict } from './policy.ts';
import type { Destination } from './rules.ts';

export interface NetworkLogEntry extends Destination {
  verdict: Verdict;
  /** Connections, or plain HTTP requests, since the verdict was last different. */
  count: number;
  /** When the last one was, in ISO 8601. */
  last: string;
}

/** For allowed and for blocked destinations each, so that a flood of refusals cannot hide what got out. */
export const MAX_LOG_ENTRIES = 500;
const SAVE_DELAY_MS = 500;
/** Up to this size, a new verdict is saved before the client hears it. Past it, a flood would keep the disk busy. */
const SHORT_LOG_ENTRIES = 100;

export function readLog(path: string): NetworkLogEntry[] {
  return readCached<{ entries: NetworkLogEntry[] }>(path)?.entries ?? [];
}

/** The latest verdict on each destination of one sandbox. It holds no path, header or body. */
export class NetworkLog {
  private readonly allowed = new Map<string, NetworkLogEntry>();
  private readonly blocked = new Map<string, NetworkLogEntry>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly path: string) {
    for (const entry of readLog(path)) this.put(entry);
  }

  /** Gives whether the verdict is news. */
  private put(entry: NetworkLogEntry): boolean {
    const key = `${entry.host}:${entry.port}`;
    const table = entry.verdict === 'allowed' ? this.allowed : this.blocked;
    const count = entry.count + (table.get(key)?.count ?? 0);
    this.allowed.delete(key);
    this.blocked.delete(key);
    table.set(key, { ...entry, count });
    if (table.size > MAX_LOG_ENTRIES) table.delete(table.keys().next().value as string);
    return count === entry.count;
  }

  add({ host, port }: Destination, verdict: Verdict): void {
    const news = this.put({ host, port, verdict, count: 1, last: new Date().toISOString() });
    this.timer ??= setTimeout(() => this.save(), SAVE_DELAY_MS).unref();
    if (news && this.allowed.size + this.blocked.size <= SHORT_LOG_ENTRIES) this.save();
  }

  save(): void {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      // The sandbox may have been removed meanwhile, and its folder must not come back.
      if (existsSync(dirname(this.path)))
        writeStored(this.path, { entries: [...this.allowed.values(), ...this.blocked.values()] });
    } catch {
      // A full disk must not cut the sandbox off. The next entry tries again.
    }
  }
}
