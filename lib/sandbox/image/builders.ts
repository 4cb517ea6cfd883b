import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { engineRun } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import { records } from '../shared/text.ts';
import { digest } from '../state/hash.ts';
import { livePid, processId } from '../state/process-id.ts';

/**
 * A build's container is known by its name, since a label would be committed and reach every sandbox. The name holds
 * the machine and user, as only they can tell whether its process is alive.
 */
function prefix(): string {
  return `agent-infra_build_${digest([hostname(), process.getuid?.()], 8)}_`;
}

export function builderName(): string {
  return `${prefix()}${processId()}_${randomUUID().slice(0, 8)}`;
}

export async function removeBuilder(engine: Engine, name: string): Promise<void> {
  const now = engine.backend === 'podman' ? ['--time=0'] : [];
  await engineRun(engine, ['rm', '--force', '--volumes', ...now, name], { allowFailure: true });
}

/** Removes the containers of builds whose process was killed. */
export async function sweepBuilders(engine: Engine): Promise<void> {
  const ours = prefix();
  const { stdout } = await engineRun(engine, ['ps', '--all', `--filter=name=${ours}`, '--format={{.Names}}']);
  for (const name of records(stdout)) {
    const [owner = ''] = name.slice(ours.length).split('_');
    if (name.startsWith(ours) && !livePid(owner)) await removeBuilder(engine, name);
  }
}
