const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** How long ago a moment was, such as `5m`. */
export function age(moment: string): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(moment)) / 1000);
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

/** The milliseconds in an age such as `5m`. */
export function parseAge(text: string): number | undefined {
  const [, count, unit] = /^(\d+)([dhms])$/.exec(text.trim().toLowerCase()) ?? [];
  return count === undefined ? undefined : Number(count) * 1000 * (UNITS.find(([name]) => name === unit)?.[1] ?? 1);
}
