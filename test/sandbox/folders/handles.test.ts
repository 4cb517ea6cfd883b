import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createFolderSandbox, createPipeline, createSandbox } from '../../../lib/index.ts';
import { oneEngine, useWorld } from '../../support/index.ts';

oneEngine(
  'sandboxes without git',
  (engine) => {
    const world = useWorld(engine);
    const folder = (name) => world.mkdir(join(world.root, name));
    const running = () => readdirSync(world.mkdir(join(world.state, 'folders')));
    beforeAll(() => world.enter());

    test("a layout's folders are where it says, as writable as it says, and outlive the sandbox", async () => {
      world.write(join(folder('in'), 'a.txt'), 'upload');
      world.write(join(folder('pdf'), 'SKILL.md'), 'skill');
      const layout = {
        outputs: folder('out'),
        uploads: { source: folder('in'), target: '/input' },
        skills: { pdf: folder('pdf') },
      };
      const box = await createFolderSandbox({ layout, lazy: true, config: { policy: { command_timeout: 0.2 } } });
      expect(running()).toEqual([]);
      const script = 'cat /input/a.txt /mnt/skills/pdf/SKILL.md > both.txt; ! touch /input/x';
      expect((await box.exec(script, { timeoutMs: 60_000 })).exitCode).toBe(0);
      expect(box.paths).toEqual({ outputs: '/mnt/outputs', uploads: '/input', skills: { pdf: '/mnt/skills/pdf' } });
      expect(await box.readFile('/mnt/outputs/both.txt', 'utf8')).toBe('uploadskill');
      await expect(box.writeFile('/input/b.txt', '')).rejects.toMatchObject({ code: 'READ_ONLY' });
      expect((await box.exec('sleep 600')).timedOut).toBe(true);
      await box.close();
      await expect(box.exec('true')).rejects.toMatchObject({ code: 'SANDBOX_NOT_FOUND' });
      expect(running()).toEqual([]);
      expect(readFileSync(join(folder('out'), 'both.txt'), 'utf8')).toBe('uploadskill');
      expect(readdirSync(folder('in'))).toEqual(['a.txt']);
    });

    test('every problem of a layout is reported at once', async () => {
      const layout = {
        scratch: join(world.root, 'missing'),
        uploads: { source: folder('in'), target: '/mnt/transcripts/' },
        transcripts: folder('in'),
        toolResults: world.home,
        skills: { '../up': folder('pdf') },
        upload: folder('in'),
      };
      const error = await createFolderSandbox({ layout } as never).catch((thrown) => thrown);
      expect(error.code).toBe('INVALID_MOUNTS');
      expect(error.message.split('\n').slice(1)).toEqual(
        [
          /outputs: is required/,
          /upload: is not part/,
          /"\.\.\/up"/,
          /scratch: .* does not exist/,
          /transcripts: .* another mount/,
          /toolResults: .* state folder/,
        ].map((line) => expect.stringMatching(line)),
      );
    });

    test('stages with equal policies share a sandbox, and calls go to the current one', async () => {
      const pipeline = await createPipeline({
        folder: folder('project'),
        stages: {
          build: {},
          review: { config: { policy: { read_only_workspace: true } } },
          fix: { config: { network: { mode: 'none' } } },
        },
      });
      expect(running()).toHaveLength(2);
      await pipeline.exec('echo built > result; echo warm > /tmp/mark');
      pipeline.enter('review');
      expect((await pipeline.exec('cat result /tmp/mark; touch x && echo wrote')).stdout).toBe('built\n');
      pipeline.enter('fix');
      expect((await pipeline.exec('cat result /tmp/mark')).stdout).toBe('built\nwarm\n');
      expect(() => pipeline.enter('fox' as never)).toThrow(/did you mean "fix"/);
      await pipeline.close();
      expect([running(), readdirSync(folder('project'))]).toEqual([[], ['result']]);
    });

    test('a stage that cannot start takes the others with it', async () => {
      // The system's folders are read-only, so the engine finds that it cannot make this one.
      const mounts = [{ source: folder('in'), target: '/usr/no-such-folder' }];
      const stages = { good: {}, late: { config: { policy: { mounts } } } };
      const failing = createPipeline({ folder: folder('failing'), stages });
      await expect(failing).rejects.toMatchObject({ code: 'ENGINE_FAILED' });
      expect([...running(), ...readdirSync(folder('failing'))]).toEqual([]);
    });

    test("a branch's pipeline works on its worktree, and a profile wins over what create was given", async () => {
      world.configure({ profiles: { review: { env: { ROLE: 'review' } } } });
      await using box = await createSandbox({
        repo: await world.repo(),
        branch: 'x',
        config: { env: { ROLE: 'write' } },
      });
      await using pipeline = await box.pipeline({ stages: { write: {}, review: { profile: 'review' } } });
      expect((await pipeline.exec('echo $ROLE; git branch --show-current')).stdout).toBe('write\nx\n');
      pipeline.enter('review');
      expect((await pipeline.exec('echo $ROLE; cat README.md')).stdout).toBe('review\nhello\n');
    });

    test('an option that is not known is refused, not passed over', async () => {
      const typo = { folder: folder('typo'), readOnly: true };
      for (const call of [createFolderSandbox, () => createPipeline({ ...typo, stages: { a: {} } })])
        await expect(call(typo)).rejects.toMatchObject({ code: 'INVALID_OPTION' });
    });

    test('with no backend there is an error, or by choice a handle that warns and runs nothing', async () => {
      const engine = world.write(join(world.root, 'broken/docker'), '#!/bin/sh\nexit 1\n', 0o755);
      const options = { folder: folder('unrun'), config: { backend: 'docker' as const, engine } };
      await expect(createFolderSandbox(options)).rejects.toMatchObject({ code: 'NO_BACKEND' });
      const events = [];
      await using box = await createFolderSandbox({
        ...options,
        whenUnavailable: 'refuse',
        onProgress: (event) => events.push(event),
      });
      expect(events).toEqual([{ type: 'notice', message: expect.stringContaining('every command is refused') }]);
      expect(box.unavailable?.code).toBe('SANDBOX_UNAVAILABLE');
      await expect(box.exec('touch ran')).rejects.toBe(box.unavailable);
      await expect(box.writeFile('ran', '')).rejects.toBe(box.unavailable);
      expect(readdirSync(folder('unrun'))).toEqual([]);
    });
  },
  ['bubblewrap'],
);
