import { cpSync, existsSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { checkout, oneEngine, THOROUGH, useWorld } from './support/index.ts';

/** The library page's examples, each a whole program, and the lines that its comments say it prints. */
const EXAMPLES = [...readFileSync(join(checkout, 'docs/library.md'), 'utf8').matchAll(/^```ts\n(.*?)^```$/gms)].map(
  ([, code]) => ({ code, prints: [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, line]) => line) }),
);

oneEngine(
  'the installed package',
  (engine) => {
    const world = useWorld(engine);
    // Packing rebuilds dist, which other tests are running, so it is done in a copy.
    const source = join(world.root, 'source');
    const npm = (cwd: string, ...args: string[]) => world.ok('npm', [...args, '--no-audit', '--no-fund'], { cwd });

    beforeAll(async () => {
      await world.repo();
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
      'works from %s, as a command and in every example of the library page',
      { timeout: 400_000 },
      async (way) => {
        const prefix = join(world.root, `from-${way}`);
        await npm(world.root, 'install', '--global', '--prefix', prefix, await ways[way]());
        await expectWorkingInstall(prefix, `from-${way}`);

        // Beside the prefix's node_modules, so that the import finds the package as a project's would.
        const cwd = join(prefix, 'lib');
        const loaded = `const { length } = Object.keys(require.cache); require('agent-infra');
        console.log(Object.keys(require.cache).slice(length).reduce((sum, file) => sum + require('fs').statSync(file).size, 0))`;
        expect(Number(await world.ok('node', ['-e', loaded], { cwd })), 'bytes that an import loads').toBeLessThan(
          150_000,
        );

        const installed = join(cwd, 'node_modules/agent-infra');
        expect(readdirSync(join(installed, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual([
          'valibot',
        ]);
        expect(readFileSync(join(installed, 'dist/LICENSES.txt'), 'utf8')).toMatch(/===== zod\s+MIT License/);

        const repo = await world.repo();
        expect(EXAMPLES.length).toBeGreaterThan(0);
        const files = EXAMPLES.map(({ code }, at) => world.write(join(cwd, `example-${at}.mts`), code));
        const types = ['--types', 'node', '--typeRoots', join(checkout, 'node_modules/@types')];
        const flags = ['--strict', '--target', 'es2022', '--module', 'nodenext', ...types];
        await world.ok(join(checkout, 'node_modules/.bin/tsc'), [...flags, ...files], { cwd });
        for (const [at, { code, prints }] of EXAMPLES.entries()) {
          const output = await world.ok('node', [join(cwd, `example-${at}.mjs`)], { cwd: repo });
          expect(output.split('\n'), code).toEqual(expect.arrayContaining(prints));
        }
      },
    );
  },
  ['bubblewrap'],
);

test('only dependencies are bundled, since publishing makes each bundled name one', () => {
  const { dependencies, bundleDependencies } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  expect(bundleDependencies).toEqual(Object.keys(dependencies));
});
