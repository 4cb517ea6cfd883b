import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Peer } from '../channel/calls.ts';
import { decodeJson, readFrame } from '../channel/frames.ts';
import type { Usage } from '../shared/activity-protocol.ts';

const LEASE_MS = 6000;
/** A worker that sends more often than this is made to wait. */
const PAUSE_MS = 400;
const MAX_FRAME_BYTES = 256;

const within = (value: unknown, max: number): number =>
  typeof value === 'number' ? Math.min(max, Math.max(0, Math.round(value))) : 0;

/** A sandbox's CPU and memory, which its worker measures only while someone keeps asking. */
export class UsageFeed {
  #latest: Usage | undefined;
  #stream: Duplex | undefined;
  #lease: NodeJS.Timeout | undefined;

  constructor(private readonly worker: Peer) {}

  read(): Usage | undefined {
    if (!this.#lease?.refresh()) {
      this.#lease = setTimeout(() => this.close(), LEASE_MS).unref();
      void this.#listen(this.#lease);
    }
    return this.#latest;
  }

  close(): void {
    clearTimeout(this.#lease);
    this.#stream?.destroy();
    this.#lease = this.#stream = this.#latest = undefined;
  }

  async #listen(lease: NodeJS.Timeout): Promise<void> {
    try {
      const { stream } = await this.worker.open('usage', {}, { timeoutMs: LEASE_MS });
      if (lease !== this.#lease) return void stream.destroy();
      this.#stream = stream;
      for (; ; await sleep(PAUSE_MS)) {
        const { cpu, memory } = decodeJson((await readFrame(stream, MAX_FRAME_BYTES)).data);
        this.#latest = { cpu: within(cpu, 99_999), memory: within(memory, 2 ** 48) };
      }
    } catch {
      // The next reader asks again.
      if (lease === this.#lease) this.close();
    }
  }
}
