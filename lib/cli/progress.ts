import { constants } from 'node:os';
import type { Operation, ProgressEvent } from '../sandbox/progress.ts';
import { printable } from '../sandbox/shared/text.ts';
import { canRedraw, errorColors, printNotice } from './output.ts';

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A step that is over sooner is not worth a line. */
const QUIET_MS = 1000;

/**
 * Runs an operation with its progress on stderr. A signal makes it undo what it has begun and then exit; a second one
 * exits at once, and the next command tidies up. Without `undoes`, the first one does.
 */
export async function withProgress<T>(work: (operation: Operation) => Promise<T>, { undoes = true } = {}): Promise<T> {
  const live = canRedraw();
  const aborter = new AbortController();
  let pending: NodeJS.Timeout | undefined;
  let showStep: (() => void) | undefined;
  let transient = false;
  const write = (text: string): void => {
    process.stderr.write(`${transient ? '\r\x1b[K' : ''}${text}`);
    transient = false;
  };

  const onProgress = ({ type, message }: ProgressEvent): void => {
    if (type === 'notice') {
      write('');
      printNotice(message);
    } else if (type === 'step') {
      clearTimeout(pending);
      showStep = (): void => {
        showStep = undefined;
        write(`${errorColors.cyan('›')} ${printable(message)}\n`);
      };
      pending = setTimeout(() => showStep?.(), QUIET_MS);
    } else {
      showStep?.();
      // On a terminal, each line of a build replaces the one before.
      const line = `  ${errorColors.dim(printable(message))}`;
      write(live ? `\x1b[?7l${line}\x1b[?7h` : `${line}\n`);
      transient = live;
    }
  };
  const interrupt = (signal: (typeof SIGNALS)[number]): void => {
    process.exitCode = 128 + constants.signals[signal];
    if (aborter.signal.aborted) process.exit();
    aborter.abort();
  };

  for (const signal of undoes ? SIGNALS : []) process.on(signal, interrupt);
  try {
    return await work({ signal: aborter.signal, onProgress });
  } catch (error) {
    // Ctrl-C also ends the commands that we run, whose failure is not the cause.
    throw aborter.signal.reason ?? error;
  } finally {
    clearTimeout(pending);
    if (transient) write('');
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
