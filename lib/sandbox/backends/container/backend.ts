import type { Duplex } from 'node:stream';
import { printable } from '../../shared/text.ts';
import { streamOf } from '../command-stream.ts';
import { engineRun } from '../engine-cli.ts';
import { PROBE_TIMEOUT_MS } from '../probe-cache.ts';
import type { Backend, Engine, Instance } from '../types.ts';
import { containerStates, labelledContainers, removeContainer, stopContainer } from './manage.ts';
import { startContainer } from './start.ts';
import { containerVolumes } from './volumes.ts';

function dial(engine: Engine, { name }: Instance, command: string[]): Duplex {
  // Podman would otherwise take the bytes of Ctrl-P Ctrl-Q in the stream as a request to detach.
  const args = ['exec', '--interactive', ...(engine.backend === 'podman' ? ['--detach-keys='] : []), name, ...command];
  return streamOf(engine, args);
}

async function lastWords(engine: Engine, { name }: Instance): Promise<string> {
  const options = { timeoutMs: PROBE_TIMEOUT_MS, allowFailure: true };
  // Podman 4's `--tail` garbles lines that were written in pieces. The log's size is capped.
  const { exitCode, stdout, stderr } = await engineRun(engine, ['logs', name], options);
  const tail = `${stdout}${stderr}`.slice(-4096).trim().split('\n').slice(-20).join('\n');
  return exitCode === 0 ? printable(tail, { multiline: true }) : '';
}

/** Docker, Podman, and clients that take the same commands. */
export const containerBackend: Backend = {
  usesImages: true,
  start: startContainer,
  dial,
  states: containerStates,
  lastWords,
  stop: stopContainer,
  remove: removeContainer,
  labelled: labelledContainers,
  volumes: containerVolumes,
};
