import { SandboxError } from './errors.ts';

export interface Rate {
  atOnce: number;
  perMinute: number;
}

/** Admits one request and gives the function that ends it, or throws where there are too many. */
export type Gate = () => () => void;

export function rateLimit(what: string, { atOnce, perMinute }: Rate): Gate {
  let running = 0;
  const starts: number[] = [];
  return () => {
    const now = performance.now();
    while (now - (starts[0] ?? now) >= 60_000) starts.shift();
    if (running >= atOnce || starts.length >= perMinute) {
      const message = `A sandbox may ask for ${atOnce} ${what} at once, and ${perMinute} a minute.`;
      throw new SandboxError('RATE_LIMITED', message, 'Wait a minute, then try again.');
    }
    starts.push(now);
    running++;
    return () => void running--;
  };
}
