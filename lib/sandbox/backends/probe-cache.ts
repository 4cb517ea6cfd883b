import { rmSync, statSync } from 'node:fs';
import { shortHash } from '../records/names.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';

export const PROBE_TIMEOUT_MS = 10_000;
/** Bounds the life of an answer that changed for a reason that its key does not show. */
const MAX_AGE_MS = 24 * 60 * 60 * 1000;

/** Changes whenever the file is edited, replaced, made or removed. */
export function fileIdentity(path: string): string {
  try {
    const { ino, ctimeMs } = statSync(path);
    return `${path} ${ino} ${ctimeMs}`;
  } catch {
    return path;
  }
}

/** Gives the last good answer of a probe while `inputs` are the same. A failure is never remembered. */
export async function remembered<T>(name: string, inputs: unknown, probe: () => Promise<T>): Promise<T> {
  const path = statePath('probes', `${name}.json`);
  const key = shortHash(JSON.stringify(inputs));
  const last = readCached<{ key: string; at: number; answer: T }>(path);
  if (last?.key === key && Math.abs(Date.now() - last.at) < MAX_AGE_MS) return last.answer;
  const answer = await probe();
  try {
    writeStored(path, { key, at: Date.now(), answer });
  } catch {
    // A state folder that cannot be written is no fault of the engine, and is reported by whoever needs it.
  }
  return answer;
}

export function forgetProbes(): void {
  try {
    rmSync(statePath('probes'), { recursive: true, force: true });
  } catch {
    // As above.
  }
}
