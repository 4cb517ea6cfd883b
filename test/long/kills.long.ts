import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { FAULTS, type Fault, killCases } from '../faults/kills.ts';
import { Scene } from '../faults/scene.ts';
import { startDocker } from '../support/engines/docker.ts';
import { eachEngine, endProcess, isAlive, until, useWorld } from '../support/index.ts';
import { runFolder } from '../support/machine.ts';

const STRIDE = Number(process.env.AGENT_INFRA_TEST_STRIDE ?? 1);

/** Only ever the daemon that the set-up started. */
const DAEMON: Fault = {
  name: 'kill -9 of the Docker daemon',
  strike: () => endProcess(Number(readFileSync(join(runFolder, 'docker/pid'), 'utf8'))),
  async mend() {
    // Its containerd dies with it, and a new daemon would take one that is not yet reaped for alive.
    const pidFile = join(runFolder, 'docker/exec/containerd/containerd.pid');
    await until(() => !isAlive(Number(readFileSync(pidFile, 'utf8'))));
    for (const path of [pidFile, join(runFolder, 'docker/pid')]) rmSync(path);
    await startDocker();
  },
  only: 'docker',
};

eachEngine(
  'every step',
  (engine) => {
    const scene = new Scene(useWorld(engine, { spare: true }));
    const operations = Object.entries(killCases(scene));
    const faults: Fault[] = [...Object.values(FAULTS), ...(engine.name === 'docker' && engine.own ? [DAEMON] : [])];
    beforeAll(async () => {
      await scene.open();
      // It builds the image and keeps it in use, and must work after all that happens around it.
      await scene.create('bystander');
    });

    for (const fault of faults) {
      // A sync makes no call to the engine.
      for (const [name, attempt] of operations.filter(([operation]) => !fault.only || operation !== 'sync')) {
        test(`${name} survives ${fault.name}`, async () => {
          let steps = 0;
          // With a stride, each fault starts at another step, so that together they cover more.
          const first = fault.only ? 1 : 1 + (faults.indexOf(fault) % STRIDE);
          while (await attempt(fault, first + steps * (fault.only ? 1 : STRIDE))) steps++;
          expect(steps).toBeGreaterThan(0);
          await scene.sh('bystander', 'true');
          console.log(`${engine.name}, ${name}, ${fault.name}: ${steps} steps`);
        });
      }
    }

    test('nothing is left', () => scene.expectNoLeftovers());
  },
  ['docker', 'bubblewrap'],
);
