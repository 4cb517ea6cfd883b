import { records } from '../../shared/text.ts';
import { engineRun } from '../engine-cli.ts';
import type { Backend, Engine, Plan } from '../types.ts';
import { ENGINE_TIMEOUT_MS } from './manage.ts';

const OPTIONS = { timeoutMs: ENGINE_TIMEOUT_MS };
const INSTANCE_LABEL = 'agent-infra.instance';

/** The fields of a `--mount` for each folder. Docker 20.10 cannot mount part of a volume, so each has its own. */
export function volumeMounts({ name, volumes = [], labels }: Plan): string[][] {
  return volumes.map((folder) => [
    'type=volume',
    `source=${name}${folder.replaceAll('/', '.')}`,
    `target=${folder}`,
    ...Object.entries({ ...labels, [INSTANCE_LABEL]: name }).map((label) => `volume-label=${label.join('=')}`),
  ]);
}

async function list(engine: Engine, filter: string, format: string): Promise<string[]> {
  const args = ['volume', 'ls', `--filter=label=${filter}`, `--format=${format}`];
  return [...new Set(records((await engineRun(engine, args, OPTIONS)).stdout))].filter(Boolean);
}

export const containerVolumes: Backend['volumes'] = {
  labelled: (engine, label, value) => list(engine, `${label}=${value}`, `{{.Label "${INSTANCE_LABEL}"}}`),
  async remove(engine, { name }) {
    const names = await list(engine, `${INSTANCE_LABEL}=${name}`, '{{.Name}}');
    if (names.length > 0) await engineRun(engine, ['volume', 'rm', '--force', ...names], OPTIONS);
  },
};
