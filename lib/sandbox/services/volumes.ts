import { ENGINE_TIMEOUT_MS } from '../backends/container/manage.ts';
import { engineFailed, engineRun } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import { ownerLabel } from '../lifecycle/plan.ts';
import type { SandboxRecord } from '../records/record.ts';
import { records } from '../shared/text.ts';
import { digest } from '../state/hash.ts';

const OPTIONS = { timeoutMs: ENGINE_TIMEOUT_MS };

/**
 * Gives the volume for one folder of a service. Unlike a folder of the host, a volume starts with the owner and mode
 * that the image gives it, which databases insist on, and is not slow in a VM.
 */
export async function ensureVolume({ id, engine }: SandboxRecord, service: string, folder: string): Promise<string> {
  // A sandbox keeps its id through `restore` and a renamed branch.
  const name = `ai-${id}-${service}-${digest(folder, 8)}`;
  const args = ['volume', 'create', `--label=${ownerLabel().join('=')}`, name];
  const result = await engineRun(engine, args, { ...OPTIONS, allowFailure: true });
  if (result.exitCode !== 0 && !result.stderr.includes('already exists')) throw engineFailed(engine, args, result);
  return name;
}

/** The volumes of this state folder's services, each with the id of its sandbox. */
export async function listVolumes(engine: Engine): Promise<{ name: string; id: string }[]> {
  const args = ['volume', 'ls', '--quiet', `--filter=label=${ownerLabel().join('=')}`];
  return records((await engineRun(engine, args, OPTIONS)).stdout).flatMap((name) => {
    const id = /^ai-([\da-f]{8})-.+-[\da-f]{8}$/.exec(name)?.[1];
    return id ? [{ name, id }] : [];
  });
}

export async function removeVolume(engine: Engine, name: string): Promise<void> {
  await engineRun(engine, ['volume', 'rm', '--force', name], OPTIONS);
}

export async function removeVolumesOf({ id, engine }: SandboxRecord): Promise<void> {
  for (const volume of await listVolumes(engine)) if (volume.id === id) await removeVolume(engine, volume.name);
}
