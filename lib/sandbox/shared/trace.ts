let listener: ((text: string) => void) | undefined;

/** Receives each command that the product runs, with what it printed on stderr. This is `--verbose`. */
export function onTrace(next: (text: string) => void): void {
  listener = next;
}

export function trace(text: string): void {
  listener?.(text);
}
