import { afterAll, beforeAll, describe } from 'vitest';
import { machine, type TestEngine } from '../machine.ts';
import { oneEngine } from '../suites.ts';
import { type Cluster, startCluster } from './start.ts';

/** Declares a suite that has a cluster of its own while it runs, and an engine to build images with. */
export function onCluster(title: string, suite: (cluster: Cluster, builder: TestEngine) => void): void {
  // A machine gets stand-ins where it is run as root and has micromamba, and the cluster needs just those two.
  const possible = machine().images === 'stand-in' || machine().strict;
  const declare = (builder: TestEngine): void => {
    const cluster = {} as Cluster;
    // A machine's first start downloads the programs.
    beforeAll(async () => void Object.assign(cluster, await startCluster()), 900_000);
    afterAll(() => cluster.stop?.());
    suite(cluster, builder);
  };
  if (possible) oneEngine(`${title}, with images built`, declare, ['docker', 'podman']);
  else describe.skip(`${title} (needs root and micromamba)`, () => {});
}
