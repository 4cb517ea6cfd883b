import { expect, test } from 'vitest';
import { oneEngine } from '../../support/index.ts';
import { useSshWorld } from '../../support/ssh-docker.ts';
import { remoteContract } from './contract.ts';

oneEngine(
  'over SSH',
  (engine) => {
    const { world } = useSshWorld(engine);
    remoteContract(world);

    test("no path of the engine's machine is mounted", async () => {
      const script = `docker inspect --format '{{range .Mounts}}{{.Type}} {{end}}' $(docker ps -q --filter "label=agent-infra.owner=$(readlink ~/.agent-infra/owner)")`;
      expect(await world.ok('sh', ['-c', script], { env: engine.env })).toBe('volume '.repeat(4));
    });
  },
  ['docker'],
);
