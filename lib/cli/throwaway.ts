import { constants } from 'node:os';
import type { ProcessRequest } from '../sandbox/channel/process-link.ts';
import { spawnInSandbox } from '../sandbox/exec/process.ts';
import { endOwned } from '../sandbox/folders/end.ts';
import { spawnAsMain } from '../sandbox/folders/one-command.ts';
import type { Prepared } from '../sandbox/folders/over-folders.ts';
import { codeOf } from '../sandbox/shared/errors.ts';
import { attachTo, onTerminal } from './attach.ts';
import { printNotice } from './output.ts';
import { SIGNALS, withProgress } from './progress.ts';

const SHELL = ['sh', '-c', 'command -v bash >/dev/null && exec bash; exec sh'];

/**
 * Keeps a signal that comes before the command has started; a second one exits. The listeners are never removed, since
 * Node drops a signal that is pending when the last one goes. Gives a function that ends the watch and tells the signal.
 */
function watchSignals(): () => NodeJS.Signals | undefined {
  let watching = true;
  let seen: NodeJS.Signals | undefined;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      if (watching && seen) process.exit(128 + constants.signals[signal]);
      seen = signal;
    });
  }
  return () => {
    watching = false;
    return seen;
  };
}

/** Runs a command, or a shell, in a sandbox that is made for it and removed after it. Gives the exit code to pass on. */
export async function runThrowaway(prepare: () => Promise<Prepared>, request: ProcessRequest): Promise<number> {
  const { start } = await prepare().catch(async (error) => {
    if (codeOf(error) === 'UNTRUSTED_CONFIG' && (await (await import('./trusting.ts')).offerTrust())) return prepare();
    throw error;
  });
  const endWatch = watchSignals();
  const oneCommand = !onTerminal();
  const { record, reached, unlaunched } = await withProgress((operation) => start({ ...operation, oneCommand }));
  const { argv, cwd = reached.cwd, timeoutMs = argv.length > 0 ? reached.commandTimeoutMs : undefined } = request;
  try {
    return await attachTo({ argv: argv.length > 0 ? argv : SHELL, cwd, timeoutMs }, async (options) => {
      const command = await (unlaunched ? spawnAsMain(record, unlaunched, options) : spawnInSandbox(record, options));
      const early = endWatch();
      if (early) command.kill(early);
      return command;
    });
  } finally {
    // A signal that ends this process sooner leaves the removal to the broker.
    await endOwned(record, { onProgress: ({ message }) => printNotice(message) });
  }
}
