import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { spawnInSandbox } from '../../../lib/sandbox/exec/process.ts';
import { listRecords } from '../../../lib/sandbox/records/store.ts';
import { createBox, oneEngine, useWorld } from '../../support/index.ts';

oneEngine('a terminal', (engine) => {
  const world = useWorld(engine);

  test('whose input ends is hung up, and is not sent Ctrl-D', async () => {
    await createBox(world, await world.repo(), 'work');
    world.enter();
    const [stdin, stdout] = [new PassThrough(), new PassThrough()];
    const request = { argv: ['sh', '-c', 'echo up; exec cat'], terminal: { rows: 24, columns: 80 } };
    const command = await spawnInSandbox(listRecords()[0], { ...request, stdin, stdout, stderr: stdout });
    await once(stdout, 'data');
    stdin.end();
    expect((await command.exited).exitCode).toBe(129);
  });
});
