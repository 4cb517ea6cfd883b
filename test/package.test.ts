import { cpSync, existsSync, realpathSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { checkout, oneEngine, useWorld } from './support/index.ts';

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

    test('works from a git URL', { timeout: 400_000 }, async () => {
      const prefix = join(world.root, 'from-git');
      await npm(world.root, 'install', '--global', '--prefix', prefix, `git+file://${source}`);
      await expectWorkingInstall(prefix, 'from-git');
    });

    test('works from `npm pack`, as a command and as a library with types', { timeout: 400_000 }, async () => {
      await execa('cp', ['-R', '-P', join(checkout, 'node_modules'), source]);
      const packed = await npm(source, 'pack', '--silent', '--pack-destination', world.root);
      const tarball = join(world.root, packed.split('\n').at(-1) ?? '');
      rmSync(source, { recursive: true });

      const prefix = join(world.root, 'from-pack');
      await npm(world.root, 'install', '--global', '--offline', '--prefix', prefix, tarball);
      await expectWorkingInstall(prefix, 'from-pack');

      // Beside the prefix's node_modules, so that the import finds the package as a project's would.
      const script = world.write(join(prefix, 'lib/use.mts'), LIBRARY_USER);
      expect(await world.ok('node', [world.write(join(prefix, 'lib/use.mjs'), LIBRARY_USER), repo])).toBe('hello');
      const types = ['--types', 'node', '--typeRoots', join(checkout, 'node_modules/@types')];
      const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', ...types];
      await world.ok(join(checkout, 'node_modules/.bin/tsc'), [...flags, script]);
    });
  },
  ['bubblewrap'],
);
