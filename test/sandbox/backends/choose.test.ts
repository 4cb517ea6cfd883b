import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chooseEngine } from '../../../lib/sandbox/backends/choose.ts';
import { engineRun } from '../../../lib/sandbox/backends/engine-cli.ts';
import { backendOf } from '../../../lib/sandbox/backends/index.ts';
import { onTrace } from '../../../lib/sandbox/shared/trace.ts';
import { eachEngine, useWorld } from '../../support/index.ts';
import { bareMachine, printInfo } from './stand-ins.ts';

const auto = { backend: 'auto' } as const;
const linux = process.platform === 'linux';

test.runIf(linux)('with no backend, names each cause and fix', async () => {
  bareMachine().program('docker');
  await expect(chooseEngine(auto)).rejects.toMatchObject({
    code: 'NO_BACKEND',
    message: expect.stringMatching(/nothing listens on .*\n.*podman was not found.*\n.*bwrap was not found/),
    hint: expect.stringMatching(/docker: Start .*\n.*podman: Install.*\n.*bubblewrap: Install/),
  });
});

test('pins the context, and follows a change of it only for new sandboxes', async () => {
  const { world, program, listen, calls } = bareMachine();
  const [first, second] = [await listen(), await listen(join(world.root, 'second.sock'))];
  const settings = world.write(join(world.home, '.docker/config.json'), `one ${first.url}`);
  program(
    'docker',
    `case $1 in context) cat ${settings};; info) ${printInfo()};; *) echo "$DOCKER_HOST$DOCKER_CONTEXT";; esac`,
  );
  delete process.env.DOCKER_HOST;
  const engine = await chooseEngine(auto);
  expect(await chooseEngine(auto)).toEqual(engine);
  expect(calls()).toHaveLength(2);

  world.write(settings, `two ${second.url}`);
  expect((await chooseEngine(auto)).env).toEqual({ DOCKER_HOST: second.url });
  process.env.DOCKER_CONTEXT = 'two';
  expect((await engineRun(engine, ['ps'])).stdout).toBe(`${first.url}\n`);
});

test('does not remember a daemon that has gone, or what its predecessor could do', async () => {
  const { world, program, listen } = bareMachine();
  const info = world.write(join(world.root, 'info'), printInfo());
  program('docker', `. ${info}`);
  const daemon = await listen();
  process.env.DOCKER_HOST = daemon.url;
  await chooseEngine(auto);
  await daemon.close();
  await expect(chooseEngine(auto)).rejects.toMatchObject({ code: 'NO_BACKEND' });
  await listen();
  world.write(info, printInfo({ NCPU: 8 }));
  expect((await chooseEngine(auto)).capacity.cpus).toBe(8);
});

test('a client that describes only itself is no engine', async () => {
  const { program, listen } = bareMachine();
  program('docker', printInfo({ ServerErrors: ['not ready'] }));
  process.env.DOCKER_HOST = (await listen()).url;
  await expect(chooseEngine(auto)).rejects.toThrow('docker does not answer: not ready');
});

test('refuses a Podman on another machine before calling its client', async () => {
  const { program, calls } = bareMachine();
  program('podman');
  process.env.CONTAINER_HOST = 'ssh://me:password@builder.invalid';
  await expect(chooseEngine(auto)).rejects.toThrow(/podman points at another machine \(ssh:..builder.invalid\)/);
  expect(calls()).toEqual([]);
});

test('uses the program and channel that the settings name, and nothing instead of them', async () => {
  const { program, listen } = bareMachine();
  const binary = program('nerdctl', printInfo());
  program('docker', printInfo());
  process.env.DOCKER_HOST = (await listen()).url;
  expect(await chooseEngine({ ...auto, engine: 'nerdctl', channel: 'exec' })).toMatchObject({
    binary,
    channel: 'exec',
  });
  await expect(chooseEngine({ ...auto, engine: 'finch' })).rejects.toThrow('finch was not found');
});

test.runIf(linux)("names AppArmor's refusal", async () => {
  const refuse = 'echo "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" >&2; exit 1';
  bareMachine().program('bwrap', `[ $1 = --version ] && exec echo bubblewrap 0.9.0; ${refuse}`);
  await expect(chooseEngine({ backend: 'bubblewrap' })).rejects.toMatchObject({
    message: expect.stringContaining('AppArmor forbids'),
    hint: expect.stringMatching(/profile.*Podman/),
  });
});

test('never runs a program from a worktree that is on PATH', async () => {
  const { world } = bareMachine();
  process.env.PATH = world.mkdir(join(world.state, 'worktree/node_modules/.bin'));
  world.write(join(process.env.PATH, 'docker'), '#!/bin/sh\n', 0o755);
  await expect(chooseEngine({ backend: 'docker' })).rejects.toThrow('docker was not found');
});

test('a client that hangs is an engine that is down', async () => {
  const engine = { backend: 'docker', binary: bareMachine().program('docker', 'exec sleep 60'), env: {} };
  await expect(engineRun(engine, ['info'], { timeoutMs: 50 })).rejects.toMatchObject({ code: 'ENGINE_DOWN' });
});

eachEngine(
  'auto',
  (testEngine) => {
    const world = useWorld(testEngine);

    test('finds the engine that works, says why not the others, and then starts no process to find it', async () => {
      world.enter();
      const notices = [];
      const engine = await chooseEngine(auto, { onProgress: ({ message }) => notices.push(message) });
      expect(engine).toMatchObject({ backend: testEngine.backend, version: expect.stringMatching(/^\d/) });
      for (const notice of notices) expect(notice).toMatch(/^Using \w+ instead of (docker|podman)\. .*nothing listens/);
      const commands = [];
      onTrace((line) => commands.push(line));
      expect(await chooseEngine(auto)).toEqual(engine);
      expect(commands).toEqual([]);
    });

    test.runIf(testEngine.backend !== 'bubblewrap')(
      'an engine that has gone is not taken for no sandboxes',
      async () => {
        const nowhere = `unix://${world.root}/gone.sock`;
        const engine = {
          ...(await chooseEngine(auto)),
          env: { ...testEngine.env, DOCKER_HOST: nowhere, CONTAINER_HOST: nowhere },
        };
        for (const call of [backendOf(engine).states(engine, []), backendOf(engine).remove(engine, { name: 'x' })].map(
          (p) => p.catch((e) => e),
        )) {
          expect(await call).toMatchObject({ code: 'ENGINE_DOWN' });
        }
      },
    );
  },
  ['docker', 'podman', 'bubblewrap'],
);
