import { existsSync, readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { namesIn } from '../lib/sandbox/shared/errors.ts';
import { readyCopiesOf } from '../lib/sandbox/workspace/cache.ts';
import { machine } from '../test/support/machine.ts';
import { until } from '../test/support/until.ts';
import type { Field } from './field.ts';
import type { Box, Column } from './types.ts';

const MANIFEST = {
  name: 'bench',
  dependencies: { express: '4.21.2', react: '18.3.1', 'react-dom': '18.3.1' },
  devDependencies: {
    '@babel/preset-env': '7.26.0',
    eslint: '8.57.1',
    'eslint-plugin-react': '7.37.2',
    jest: '29.7.0',
    mocha: '10.8.2',
    typescript: '5.6.3',
    webpack: '5.96.1',
    'webpack-cli': '5.1.4',
  },
};
const TEST = `require('node:test')('renders', () => {
  const html = require('react-dom/server').renderToString(require('react').createElement('p'));
  require('node:assert').equal(html, '<p></p>');
});
`;
const PEER_CACHE = '/npm-cache';
const QUIET = ['--no-audit', '--no-fund'];

let lockfile: string | undefined;
const ready = new WeakSet<Field>();

/** Gives the peers' image a warm npm cache. */
async function warmPeers(field: Field, context: string): Promise<void> {
  const copy = `COPY --chown=${userInfo().uid} cache ${PEER_CACHE}`;
  field.world.write(join(context, 'Dockerfile'), `FROM ${field.image}\n${copy}\n`);
  await field.client('build', '--tag', field.image, context);
}

/** Turns the field's repository into a project with about 700 packages, once, and fills our cache. */
export async function useNpmProject(field: Field): Promise<void> {
  if (ready.has(field)) return;
  const { world, repo } = field;
  const context = join(world.root, 'npm');
  const npm = (...args: string[]): Promise<string> =>
    world.ok('npm', [...args, ...QUIET, '--ignore-scripts', '--cache', join(context, 'cache')], { env: withCa() });
  world.write(join(repo, 'package.json'), JSON.stringify(MANIFEST));
  world.write(join(repo, 'first.test.js'), TEST);
  // Resolved here, since a lockfile names the registry that it came from.
  if (lockfile) world.write(join(repo, 'package-lock.json'), lockfile);
  else await npm('install', '--package-lock-only');
  lockfile = readFileSync(join(repo, 'package-lock.json'), 'utf8');
  console.error(`The project has ${Object.keys(JSON.parse(lockfile).packages).length - 1} packages`);
  await world.ok('sh', ['-c', 'git add --all && git commit --quiet --message Dependencies']);
  if (field.has('Sandcastle')) {
    await npm('ci');
    await warmPeers(field, context);
  }
  // It stays, as another sandbox does in the `create` scenario.
  await firstEver(field);
  await copiesMade(field);
  ready.add(field);
}

/** The field has dropped this variable, which a download may need. */
function withCa(): Record<string, string | undefined> {
  return { NODE_EXTRA_CA_CERTS: machine().env.NODE_EXTRA_CA_CERTS };
}

/** A create that may download, to the end of its first test. Gives the branch. */
export async function firstEver(field: Field): Promise<string> {
  const branch = field.newBranch();
  await field.world.ok('ai', ['sandbox', 'create', branch], { env: withCa() });
  await field.run('ai', 'sandbox', 'exec', branch, '--', 'node', 'first.test.js');
  return branch;
}

/** A new sandbox in which the first test has passed. */
export async function testedBox(field: Field, column: Column): Promise<Box> {
  const box = await field.create(column);
  if (!column.startsWith('ai ')) await box.exec(['npm', 'ci', '--offline', '--cache', PEER_CACHE, ...QUIET]);
  await box.exec(['node', 'first.test.js']);
  return box;
}

/** Waits until the cache's copies have been made ahead, which would slow whoever is measured next. */
export async function copiesMade({ world }: Field): Promise<void> {
  const within = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));
  const entries = (): string[] => within(join(world.state, 'setup-cache')).flatMap(within);
  await until(() => entries().flatMap(readyCopiesOf).every(existsSync), { timeoutMs: 600_000 });
}

/** Leaves the field as it was before these sandboxes were made. */
export async function clearAway(field: Field, boxes: Box[]): Promise<void> {
  for (const box of boxes) await field.discard(box);
  await emptyTrash(field);
  await copiesMade(field);
}

/** Removed sandboxes would keep their dependencies. It leaves the setup cache alone. */
export async function emptyTrash(field: Field): Promise<void> {
  await field.run('rm', '-rf', join(field.world.state, 'trash'));
}
