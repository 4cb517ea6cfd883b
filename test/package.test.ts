import { cpSync, existsSync, realpathSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { checkout, oneEngine, THOROUGH, useWorld } from './support/index.ts';

const LIBRARY_USER = `import { createSandbox } from 'agent-infra';
const box = await createSandbox({ repo: process.argv[2], branch: 'library' });
process.stdout.write((await box.exec(['cat', 'README.md'])).stdout);
await box.remove();`;

oneEngine(
  'the installed package',
  (engine) => {
    const world = useWorld(engine);
    // Packing rebuilds dist, which other tests are running, so it is done in a copy.
    const source = join(world.root, 'source');
    const npm = (cwd: string, ...args: string[]) => world.ok('npm', [...args, '--no-audit', '--no-fund'], { cwd });
    let repo: string;

    beforeAll(async () => {
      repo = await world.repo();
      const listing = await execa('git', ['ls-files', '-z', '-co', '--exclude-standard'], { cwd: checkout });
      for (const file of listing.stdout.split('\0').filter((name) => name && existsSync(join(checkout, name)))) {
        cpSync(join(checkout, file), join(source, file));
      }
      await world.repo({}, 'source');
    });

    async function expectWorkingInstall(prefix: string, branch: string) {
      const ai = join(prefix, 'bin/ai');
      expect(realpathSync(ai)).toBe(join(prefix, 'lib/node_modules/agent-infra/bin/ai.js'));
      const env = { PATH: [join(prefix, 'bin'), world.env.PATH].join(delimiter) };
      const sandbox = (...args: string[]) => world.ok(ai, ['sandbox', ...args], { env });
      // A broker that is left over would be another installation's.
      await world.endBroker();
      await sandbox('create', branch);
      expect(await sandbox('exec', branch, '--', 'git', 'branch', '--show-current')).toBe(branch);
      await sandbox('rm', branch);
      expect(JSON.parse(await sandbox('ls', '--json'))).toEqual([]);
    }

    async function packed() {
      const copy = join(world.root, 'packing');
      await execa('cp', ['-R', '-P', source, copy]);
      await execa('cp', ['-R', '-P', join(checkout, 'node_modules'), copy]);
      const output = await npm(copy, 'pack', '--silent', '--pack-destination', world.root);
      rmSync(copy, { recursive: true });
      return join(world.root, output.split('\n').at(-1) ?? '');
    }

    // To install from git, npm builds the package, packs it, and installs the tarball.
    const ways = { git: async () => `git+file://${source}`, ...(THOROUGH && { pack: packed }) };

    test.each(Object.keys(ways))(
      'works from %s, as a command and a typed library',
      { timeout: 400_000 },
      async (way) => {
        const prefix = join(world.root, `from-${way}`);
        await npm(world.root, 'install', '--global', '--prefix', prefix, await ways[way]());
        await expectWorkingInstall(prefix, `from-${way}`);

        // Beside the prefix's node_modules, so that the import finds the package as a project's would.
        const script = world.write(join(prefix, 'lib/use.mts'), LIBRARY_USER);
        expect(await world.ok('node', [world.write(join(prefix, 'lib/use.mjs'), LIBRARY_USER), repo])).toBe('hello');
        const types = ['--types', 'node', '--typeRoots', join(checkout, 'node_modules/@types')];
        const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', ...types];
        await world.ok(join(checkout, 'node_modules/.bin/tsc'), [...flags, script]);
      },
    );
  },
  ['bubblewrap'],
);
