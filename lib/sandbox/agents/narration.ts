import { tableAt } from './seed/merge.ts';

export interface Tokens {
  /** With those that were read from a cache or written to it. */
  input: number;
  /** With those of its reasoning. */
  output: number;
}

/** What one of a headless agent's events comes to. */
export interface Narration {
  stdout?: string;
  stderr?: string;
  /** Those of one `part` of the run, such as a message. With no part, those of the whole run. */
  tokens?: Tokens & { part?: string };
}

/** Adds up counts, of which an agent may leave any out. */
export function sum(...counts: unknown[]): number {
  return counts.reduce<number>((total, count) => total + (Number.isSafeInteger(count) ? Number(count) : 0), 0);
}

/** A line for the call of a tool: its name and first argument. */
export function toolStep(name: unknown, input: unknown): string {
  return `${name}: ${String(Object.values(tableAt(input))[0] ?? '')
    .slice(0, 200)
    .replace(/\s+/g, ' ')}\n`;
}

/** Gives a function that takes each count of a run, and gives the run's total so far. */
export function tokenTally(): (tokens: NonNullable<Narration['tokens']>) => Tokens {
  const parts = new Map<string | undefined, Tokens>();
  return ({ part, ...tokens }) => {
    if (part === undefined) parts.clear();
    const all = [...parts.set(part, tokens).values()];
    return { input: sum(...all.map(({ input }) => input)), output: sum(...all.map(({ output }) => output)) };
  };
}
