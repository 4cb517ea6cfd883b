import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { openSandbox } from '../../lib/index.ts';
import { allSettled } from '../../lib/sandbox/shared/concurrency.ts';
import { Scene } from '../faults/scene.ts';
import { eachEngine, useWorld } from '../support/index.ts';

const COMMANDS_EACH = 20;

async function seconds(work: () => Promise<unknown>): Promise<string> {
  const began = performance.now();
  await work();
  return `${((performance.now() - began) / 1000).toFixed(1)} s`;
}

eachEngine(
  'load',
  (engine) => {
    const scene = new Scene(useWorld(engine, { spare: true }));

    test('parallel creates, commands and removals neither fail nor leave anything', async () => {
      await scene.open();
      scene.world.enter();
      // Builds the image outside the timings.
      await scene.create('first');
      await scene.ok('rm', 'first');

      for (const count of [5, 50]) {
        await scene.expectNoLeftovers();
        const branches = Array.from({ length: count }, (_, at) => `load-${count}-${at}`);
        const each = (work: (branch: string) => Promise<unknown>) => seconds(() => allSettled(branches.map(work)));
        const create = await each((branch) => scene.create(branch));
        const broker = scene.brokerPid();
        const commands = await each(async (branch) => {
          const box = await openSandbox({ repo: scene.repo, branch });
          for (let at = 1; at <= COMMANDS_EACH; at++) {
            const commit = at === COMMANDS_EACH ? `git commit -q --allow-empty -m ${branch} && ` : '';
            expect(await box.exec(`${commit}echo $AGENT_INFRA_BRANCH ${at}`)).toMatchObject({
              exitCode: 0,
              stdout: `${branch} ${at}\n`,
            });
          }
        });
        await sleep(3000);
        const ls = await seconds(async () =>
          expect((await scene.json('ls')).map(({ state }) => state)).toEqual(branches.map(() => 'running')),
        );
        const { now, peak } = scene.brokerMiB();
        expect(scene.brokerPid()).toBe(broker);
        const rm = await seconds(() => scene.ok('rm', '--all'));
        const subjects = await scene.git('for-each-ref', '--format=%(subject)', `refs/heads/load-${count}-*`);
        expect(subjects.split('\n').sort()).toEqual(branches.sort());
        console.log(engine.name, { count, create, commands, ls, rm, brokerMiB: now, peakMiB: peak });
      }
      await scene.expectNoLeftovers();
    });
  },
  ['docker', 'bubblewrap'],
);
