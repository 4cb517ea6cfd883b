import { copyFileSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inScope } from '../../../lib/sandbox/backends/bubblewrap/scope.ts';
import { Scene } from '../../faults/scene.ts';
import { Tripwire } from '../../faults/tripwire.ts';
import { eachEngine, endProcess, until, useWorld } from '../../support/index.ts';
import { engineNamed, isRoot } from '../../support/machine.ts';
import { driverFor, planIn } from './driver.ts';

const SECRET = 'made-up-secret';
const KEYCTL = process.arch === 'x64' ? 250 : 219;
const SURVEY = `cd /workspace
{ node -p process.execPath; tool; python3; cargo; java; echo "$JAVA_HOME $RUSTUP_HOME"; } > programs 2>&1
grep -rl ${SECRET} "$HOST_HOME" > secrets
ls -A "$HOST_HOME" > home
ls -A /etc /usr/local/etc > etc
{ touch "$HOST_HOME/.nvm/v/bin/new" || echo refused; touch /usr/new || echo refused; touch /tmp/new && echo written; } > writes
perl -e 'syscall(${KEYCTL}, 0, -3, 0); print $!' > keyring
id -u > user
grep CapEff /proc/self/status >> user
touch done`;

eachEngine("the host's toolchains", () => {
  // The contract suite runs as whoever runs the tests. Under root, this one covers an ordinary user.
  const world = useWorld({ ...engineNamed('bubblewrap'), user: isRoot ? { uid: 61500, gid: 61500 } : undefined });
  const driver = driverFor(world);
  const at = (path) => join(world.home, path);
  const workspace = world.mkdir(join(world.root, 'workspace'));
  const fact = (name) => readFileSync(join(workspace, name), 'utf8');
  const plan = planIn(world, {
    mounts: [{ source: workspace, target: '/workspace', readOnly: false, ours: true }],
    env: { HOST_HOME: world.home },
    command: ['sh', '-c', SURVEY],
  });

  beforeAll(async () => {
    const program = (path, script) => world.write(at(path), `#!/bin/sh\n${script}\n`, 0o755);
    program('.nvm/v/lib/node_modules/tool/cli', 'echo global tool');
    driver.node = join(world.mkdir(at('.nvm/v/bin')), 'node');
    copyFileSync(process.execPath, driver.node);
    symlinkSync('../lib/node_modules/tool/cli', at('.nvm/v/bin/tool'));
    program('.pyenv/shims/python3', `exec ${at('.pyenv/versions/3/bin/python3')}`);
    program('.pyenv/versions/3/bin/python3', 'echo pyenv');
    program('.cargo/bin/rustup', 'exec "$RUSTUP_HOME/toolchains/stable/cargo"');
    symlinkSync('rustup', at('.cargo/bin/cargo'));
    program('.rustup/toolchains/stable/cargo', 'echo rustup');
    program('jdks/21/bin/java', 'echo jdk');
    world.write(at('jdks/21/release'), '');
    symlinkSync('21', at('jdks/current'));
    const beside = [
      '.nvm/v/etc/npmrc',
      '.nvm/v/lib/node_modules/npm/npmrc',
      '.cargo/credentials.toml',
      '.pyenv/versions/3/pip.conf',
    ];
    for (const file of [...beside, '.npmrc', '.ssh/id', 'bin/deploy', '.local/bin/deploy'])
      world.write(at(file), SECRET);
    const folders = ['.pyenv/shims', '.cargo/bin', 'jdks/current/bin', 'bin', '.local/bin', '.'].map(at);
    driver.env = { PATH: [...folders, world.env.PATH].join(':') };
    await driver.call('start', plan, {});
    await until(() => fact('done') === '');
  });
  afterAll(() => driver.call('remove', plan));

  test('run inside', () => {
    const expected = [driver.node, 'global tool', 'pyenv', 'rustup', 'jdk', `${at('jdks/21')} ${at('.rustup')}`];
    expect(fact('programs')).toBe(`${expected.join('\n')}\n`);
  });

  test('come read-only, and without the credentials beside them or the rest of the home', () => {
    expect(fact('secrets')).toBe('');
    expect(fact('home')).toBe('.cargo\n.nvm\n.pyenv\n.rustup\njdks\n');
    expect(fact('writes')).toBe('refused\nrefused\nwritten\n');
    expect(fact('etc')).toMatch(/^hosts$/m);
    expect(fact('etc')).not.toMatch(/^(shadow|npmrc|gitconfig|ssh|apt|pip.conf|environment)$/m);
  });

  test("run as the host's user, with no capabilities and no way to the user's keyring", () => {
    expect(fact('user')).toMatch(new RegExp(`^${plan.user.uid}\nCapEff:\\s0+\n`));
    expect(fact('keyring')).toBe('Function not implemented');
  });
}, ['bubblewrap']);

eachEngine(
  'a caller that is killed just before bubblewrap runs',
  (engine) => {
    const scene = new Scene(useWorld(engine));

    test('leaves no process', async () => {
      await scene.open();
      const tripwire = new Tripwire(scene.world);
      // So that the engine has been probed, and the next call is the launch.
      await scene.create('first');
      expect(await tripwire.run(['create', 'killed'], 1, (pid) => endProcess(pid), 'bwrap')).toBeDefined();
      await scene.expectNoLeftovers();
    });
  },
  ['bubblewrap'],
);

test('limits become the properties of a systemd scope', () => {
  expect(inScope({}, ['sh'])).toEqual(['sh']);
  expect(inScope({ cpus: 1.5, memory: 1024, pids: 9 }, ['sh']).join(' ')).toMatch(
    /systemd-run --user --scope .*CPUQuota=150% .*MemoryMax=1024 .*MemorySwapMax=0 .*TasksMax=9 .* -- sh$/,
  );
});
