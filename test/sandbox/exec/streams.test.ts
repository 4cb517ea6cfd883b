import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { createSandbox } from '../../../lib/index.ts';
import { oneEngine, useWorld } from '../../support/index.ts';

oneEngine("a command's streams", (engine) => {
  const world = useWorld(engine);

  test('report what fails on our side of them', async () => {
    world.enter();
    const repo = await world.repo({ 'src/a': 'a\n' });
    const box = await createSandbox({ repo, branch: 'work' });
    expect((await box.exec('echo $PWD', { cwd: 'src' })).stdout).toBe('/workspace/src\n');

    const [broken, closed] = [new PassThrough(), new PassThrough()];
    const onStdout = () => void broken.destroy(new Error('unreadable'));
    await expect(box.exec('echo ready; cat', { stdin: broken, onStdout })).rejects.toThrow('unreadable');
    expect((await box.exec('echo ready; cat', { stdin: closed, onStdout: () => closed.destroy() })).exitCode).toBe(0);
    await expect(box.exec('echo ready; sleep 100', { onStdout: () => JSON.parse('{') })).rejects.toThrow(SyntaxError);

    const sh = (script: string) => world.run('sh', ['-c', script], { cwd: repo });
    const full = await sh('ai sandbox exec work -- echo lost > /dev/full');
    expect([full.exitCode, full.stderr]).toEqual([125, expect.stringContaining('DISK_FULL')]);
    expect((await sh(`ai sandbox exec work -- sh -c 'yes >&2' 2>&1 | head -n 1`)).stdout).toBe('y\n');
  });
});
