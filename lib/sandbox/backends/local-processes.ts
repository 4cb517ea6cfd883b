import { createReadStream, openSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, namesIn, SandboxError, unlessMissing } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';
import { statePath } from '../state/home.ts';
import { livePid, processId } from '../state/process-id.ts';
import { readCached, writeStored } from '../state/store.ts';
import type { Backend, Instance, InstanceState, Plan } from './types.ts';

/** Only a power cut damages this record, and then the sandbox has ended too. */
interface Started {
  /** The sandbox's first process. */
  init: string;
  labels: Record<string, string>;
}

interface LocalProcesses {
  filesOf(instance: Instance): string;
  stateOf(instance: Instance): InstanceState;
  openLog(instance: Instance): number;
  noteStarted(plan: Plan, pid: number): void;
  backend: Pick<Backend, 'states' | 'lastWords' | 'stop' | 'remove' | 'labelled'>;
}

const STOP_TIMEOUT_MS = 60_000;

async function killUntilGone(living: () => number[]): Promise<void> {
  const deadline = Date.now() + STOP_TIMEOUT_MS;
  for (let pids = living(); pids.length > 0; pids = living()) {
    if (Date.now() > deadline) {
      const hint = 'A process in it waits for a disk or a network file system. Try again when that answers.';
      throw new SandboxError('ENGINE_FAILED', `The sandbox (process ${pids[0]}) does not end.`, hint);
    }
    for (const pid of pids) {
      try {
        process.kill(pid, 'SIGKILL');
      } catch (error) {
        if (codeOf(error) !== 'ESRCH') throw error;
      }
    }
    await sleep(2);
  }
}

/**
 * Keeps track of instances for a backend that has no daemon to do it. `othersOf` finds, from the folder of an
 * instance's files, the processes that would outlive its first.
 */
export function localProcesses(kind: string, othersOf: (files: string) => number[] = () => []): LocalProcesses {
  const recordPath = (name: string): string => statePath(kind, `${name}.json`);
  const startedAs = (name: string): Started | undefined => readCached<Started>(recordPath(name));
  const filesOf = ({ folder }: Instance): string => join(folder, kind);
  const logOf = (instance: Instance): string => join(filesOf(instance), 'log');
  const stateOf = ({ name }: Instance): InstanceState => {
    const started = startedAs(name);
    if (!started) return 'missing';
    return livePid(started.init) ? 'running' : 'stopped';
  };
  const stop: Backend['stop'] = (_engine, instance) => {
    const init = startedAs(instance.name)?.init ?? '';
    return killUntilGone(() => [livePid(init) ?? [], othersOf(filesOf(instance))].flat());
  };
  return {
    filesOf,
    stateOf,
    openLog(instance) {
      // The last run had this file open, and may have changed its mode.
      rmSync(logOf(instance), { force: true });
      return openSync(logOf(instance), 'a', 0o600);
    },
    noteStarted: ({ name, labels }, pid) =>
      writeStored(recordPath(name), { init: processId(pid), labels } satisfies Started),
    backend: {
      states: async (_engine, instances) => instances.map(stateOf),
      async lastWords(_engine, instance) {
        const size = unlessMissing(() => statSync(logOf(instance)).size);
        if (!size) return '';
        const end = await text(createReadStream(logOf(instance), { start: Math.max(0, size - 4096), end: size }));
        return printable(end.trim(), { multiline: true });
      },
      stop,
      async remove(engine, instance) {
        await stop(engine, instance);
        rmSync(filesOf(instance), { recursive: true, force: true });
        rmSync(recordPath(instance.name), { force: true });
      },
      async labelled(_engine, label, value) {
        const files = namesIn(statePath(kind));
        const names = files.filter((file) => file.endsWith('.json')).map((file) => file.slice(0, -'.json'.length));
        return names.filter((name) => startedAs(name)?.labels[label] === value);
      },
    },
  };
}
