import { usageError } from './command.ts';

export const TIMEOUT_OPTION = {
  timeout: { type: 'string', value: 'seconds', help: 'End the command after this long, and exit with 124' },
} as const;

export function milliseconds(seconds: string | undefined): number | undefined {
  if (seconds === undefined) return undefined;
  const value = Number(seconds.trim().replace(/s$/, ''));
  if (value > 0 && value <= 2_000_000) return Math.ceil(value * 1000);
  throw usageError(`--timeout takes a number of seconds above zero, not ${JSON.stringify(seconds)}.`);
}
