import { stripVTControlCharacters } from 'node:util';

/** Quotes one word for a POSIX shell. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function shellLine(words: readonly string[]): string {
  return words.map(shellQuote).join(' ');
}

/** Makes control and direction characters visible, so that untrusted text cannot drive a terminal. */
export function printable(text: string, { multiline = false }: { multiline?: boolean } = {}): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    multiline && '\n\t'.includes(character) ? character : `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

/** The non-empty parts of a command's output. */
export function records(output: string, separator = '\n'): string[] {
  return output.split(separator).filter(Boolean);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Compares dotted version numbers. `localeCompare` would, but takes milliseconds to load its tables. */
export function isAtLeast(version: string, wanted: string): boolean {
  const have = version.match(/\d+/g) ?? [];
  const differences = wanted.split('.').map((part, at) => Number(have[at] ?? 0) - Number(part));
  return (differences.find(Boolean) ?? 0) >= 0;
}

/** The first few of some names, for a message. */
export function someOf(names: string[], shown = 5): string {
  return names.slice(0, shown).join(', ') + (names.length > shown ? ` and ${names.length - shown} more` : '');
}

/** A program's output without its colours and carriage returns, and safe to print. */
export function plainOutput(text: string, options: { multiline?: boolean } = { multiline: true }): string {
  return printable(stripVTControlCharacters(text).replace(/\r\n?/g, '\n'), options);
}
