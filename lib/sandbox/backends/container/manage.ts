import { setTimeout as sleep } from 'node:timers/promises';
import { records } from '../../shared/text.ts';
import { engineFailed, engineRun } from '../engine-cli.ts';
import { PROBE_TIMEOUT_MS } from '../probe-cache.ts';
import type { Engine, Instance, InstanceState } from '../types.ts';

/** Holds a digest of the flags that a container was made with. */
export const PLAN_LABEL = 'agent-infra.plan';
/** Rootless Podman may copy a whole image the first time that it runs it. */
export const ENGINE_TIMEOUT_MS = 300_000;
const GONE = /no such container|no container with (name or )?id/i;

async function list(engine: Engine, label: string, format: string): Promise<string[]> {
  const args = ['ps', '--all', `--filter=label=${label}`, `--format=${format}`];
  return records((await engineRun(engine, args, { timeoutMs: 3 * PROBE_TIMEOUT_MS })).stdout);
}

export function labelledContainers(engine: Engine, label: string, value: string): Promise<string[]> {
  return list(engine, `${label}=${value}`, '{{.Names}}');
}

export async function runningContainers(engine: Engine, label: string): Promise<string[]> {
  return (await list(engine, label, '{{.Names}} {{.Status}}')).flatMap((line) => /^\S+(?= Up)/.exec(line) ?? []);
}

export async function containerStates(engine: Engine, instances: Instance[]): Promise<InstanceState[]> {
  const lines = await list(engine, PLAN_LABEL, '{{.Names}} {{.Status}}');
  return instances.map(({ name }) => {
    const line = lines.find((candidate) => candidate.startsWith(`${name} `));
    if (line === undefined) return 'missing';
    return line.startsWith(`${name} Up`) && !line.endsWith('(Paused)') ? 'running' : 'stopped';
  });
}

export async function stopContainer(engine: Engine, { name }: Instance): Promise<void> {
  const args = ['stop', name];
  const result = await engineRun(engine, args, { timeoutMs: ENGINE_TIMEOUT_MS, allowFailure: true });
  if (result.exitCode === 0 || GONE.test(result.stderr)) return;
  if (!result.stderr.includes('paused')) throw engineFailed(engine, args, result);
  // Podman does not stop a container that someone has paused.
  await engineRun(engine, ['unpause', name], { timeoutMs: ENGINE_TIMEOUT_MS });
  await engineRun(engine, args, { timeoutMs: ENGINE_TIMEOUT_MS });
}

export async function removeContainer(engine: Engine, { name }: Instance): Promise<void> {
  const args = ['rm', '--force', '--volumes', name];
  for (let attempt = 0; ; attempt++) {
    const result = await engineRun(engine, args, { timeoutMs: ENGINE_TIMEOUT_MS, allowFailure: true });
    if (result.exitCode === 0 || GONE.test(result.stderr)) return;
    // The daemon carries on with the removal that a killed command began.
    if (!/already in progress/.test(result.stderr) || attempt === 100) throw engineFailed(engine, args, result);
    await sleep(100);
  }
}
