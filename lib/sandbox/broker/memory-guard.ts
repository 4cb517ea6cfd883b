// Each call has its limits, but a sandbox can open hundreds, and can pad its bytes so that each one holds on to a whole
// read buffer. So the total is watched too. Cutting a channel is mild: it is reopened, and commands carry on over it.

const LIMIT_BYTES = 256 * 1024 ** 2;
const BYTES_PER_CHANNEL = 4 * 1024 ** 2;
const CHECK_MS = 200;

export interface Guarded {
  readonly bytesRead: number;
  close(): void;
}

/** What each channel had sent when memory was last plentiful. */
const baselines = new Map<Guarded, number>();
let timer: NodeJS.Timeout | undefined;

function heldBytes(): number {
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

function check(): void {
  const limit = LIMIT_BYTES + baselines.size * BYTES_PER_CHANNEL;
  const held = heldBytes();
  if (held < limit / 2) for (const channel of baselines.keys()) baselines.set(channel, channel.bytesRead);
  if (held < limit) return;
  globalThis.gc?.();
  if (heldBytes() < 0.75 * limit) return;
  const sent = ([channel, baseline]: [Guarded, number]): number => channel.bytesRead - baseline;
  const [loudest] = [...baselines].sort((a, b) => sent(b) - sent(a));
  loudest?.[0].close();
}

/** Closes the channel if the broker runs short of memory and it has sent the most. Gives the function that ends this. */
export function guardMemory(channel: Guarded): () => void {
  baselines.set(channel, 0);
  timer ??= setInterval(check, CHECK_MS).unref();
  return () => {
    baselines.delete(channel);
    if (baselines.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}
