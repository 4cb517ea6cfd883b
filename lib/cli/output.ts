import { isatty } from 'node:tty';
import picocolors from 'picocolors';
import type { SandboxError } from '../sandbox/shared/errors.ts';
import { printable } from '../sandbox/shared/text.ts';

function colorsFor(fd: number): ReturnType<typeof picocolors.createColors> {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  return picocolors.createColors(!NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : isatty(fd) && TERM !== 'dumb'));
}

/** Colours for stdout, and for stderr. */
export const colors = colorsFor(1);
export const errorColors = colorsFor(2);

/** Whether there is a person to ask. */
export function canPrompt(): boolean {
  return isatty(0) && isatty(2);
}

/** Asks on the terminal. A cancelled question is a no. */
export async function confirm(
  message: string,
  options: { initialValue?: boolean; signal?: AbortSignal } = {},
): Promise<boolean> {
  const prompts = await import('@clack/prompts');
  // A cancelled prompt gives a symbol.
  return (await prompts.confirm({ message, initialValue: false, ...options, output: process.stderr })) === true;
}

/** Whether lines on stderr can be drawn over. */
export function canRedraw(): boolean {
  return isatty(2) && process.env.TERM !== 'dumb';
}

/** A line on stdout. Text from a sandbox or a repository goes through `printable` first. */
export function print(line = ''): void {
  process.stdout.write(`${line}\n`);
}

export function printJson(value: unknown): void {
  // JSON escapes only the first 32 control characters, and a terminal obeys more.
  print(
    JSON.stringify(value, null, 2).replace(
      /[\u007f-\u009f]/g,
      (character) => `\\u00${character.charCodeAt(0).toString(16)}`,
    ),
  );
}

export function printNotice(message: string): void {
  process.stderr.write(`${errorColors.yellow('!')} ${printable(message, { multiline: true })}\n`);
}

export function printError({ code, message, hint }: Pick<SandboxError, 'code' | 'message' | 'hint'>): void {
  const [cause, next] = [message, hint].map((text) => printable(text, { multiline: true }));
  process.stderr.write(`${errorColors.red('error')}${errorColors.dim(` ${code}`)}: ${cause}\n${next}\n`);
}
