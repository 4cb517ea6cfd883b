import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | 0 | '' | null | undefined;

/** Polls until `check` gives a truthy value, and returns that. A throw counts as "not yet". */
export async function until<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = 50 } = {},
): Promise<Exclude<T, Falsy>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let cause: unknown;
    try {
      const value = await check();
      if (value) return value as Exclude<T, Falsy>;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${check}`, { cause });
    await sleep(intervalMs);
  }
}
