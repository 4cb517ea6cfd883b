import { constants } from 'node:os';
import { race } from '../../sandbox/race/race.ts';
import type { Race, RaceOptions } from '../../sandbox/race/types.ts';
import { SandboxError } from '../../sandbox/shared/errors.ts';
import { withRemedies } from '../creating.ts';
import { printNotice } from '../output.ts';
import { liveView } from './live.ts';
import { raceCommand } from './results.ts';

/** Ctrl-C stops the agents. Any other end of this process, such as a closed terminal, leaves them at work. */
export async function runRace(options: RaceOptions, flags: { yes?: boolean }): Promise<Race> {
  const resume = `Resume with \`${raceCommand(options.name)}\`.`;
  const leave = (signal: 'SIGHUP' | 'SIGTERM'): never => {
    printNotice(`The agents that have begun stay at work. ${resume}`);
    process.exit(128 + constants.signals[signal]);
  };
  let begun = false;
  for (const signal of ['SIGHUP', 'SIGTERM']) process.on(signal, leave);
  try {
    return await withRemedies({ ...options, branch: options.name }, flags, async ({ signal }) => {
      const view = liveView();
      signal?.addEventListener('abort', () => view.onProgress({ type: 'notice', message: 'Stopping the agents.' }));
      const onUpdate = (latest: Race): void => {
        begun = true;
        view.onUpdate(latest);
      };
      return race({ ...options, signal, onUpdate, onProgress: view.onProgress }).finally(view.close);
    });
  } catch (error) {
    if (!begun || (error as Error).name !== 'AbortError') throw error;
    throw new SandboxError('ABORTED', 'The race was interrupted. Its work so far is kept.', resume);
  } finally {
    for (const signal of ['SIGHUP', 'SIGTERM']) process.off(signal, leave);
  }
}
