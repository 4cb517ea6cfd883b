import { distance } from 'fastest-levenshtein';

/** The candidate that `typed` is most likely a slip for. */
export function nearest(typed: string, candidates: readonly string[]): string | undefined {
  const plain = typed.trim().toLowerCase();
  let best: string | undefined;
  let least = Math.max(2, Math.floor(plain.length / 3)) + 1;
  for (const candidate of candidates) {
    const apart = distance(plain, candidate.toLowerCase());
    if (apart < least && apart < plain.length) [best, least] = [candidate, apart];
  }
  return best ?? candidates.find((candidate) => plain.length > 2 && candidate.startsWith(plain));
}

/** The end of a sentence that suggests a candidate, or nothing where none is near. */
export function didYouMean(typed: string, candidates: readonly string[]): string {
  const match = nearest(typed, candidates);
  return match === undefined ? '' : `; did you mean "${match}"?`;
}
