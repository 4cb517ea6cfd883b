import { cpSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { makeCertificate } from '../../test/support/certificate.ts';
import { findProgram } from '../../test/support/environment.ts';
import { startRegistry } from '../../test/support/npm-registry.ts';
import { type Field, sourceFiles } from '../field.ts';
import { readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const PACKAGES = 300;
const TOKEN = 'made-up-token';
/** Both sides run the host's npm, with an empty cache on the same disk. */
const NPM = ['.bench/npm/bin/npm-cli.js', '--cache=.bench/cache', '--no-audit', '--no-update-notifier'];
const prepared = new WeakSet<Field>();

/** The registry wants a token, which is the slower way inside: the proxy ends TLS and starts it again. */
async function setUp(field: Field): Promise<void> {
  const { world } = field;
  const certificate = makeCertificate(world.root);
  const registry = await startRegistry(certificate, TOKEN);
  const names = Array.from({ length: PACKAGES }, (_, n) => `package-${n}`);
  const files = sourceFiles(20);
  for (const name of names) registry.add(name, files);
  const place = `//localhost:${registry.port}/`;
  delete world.env.npm_config_registry;
  world.env.NODE_EXTRA_CA_CERTS = certificate.file;
  world.write(join(world.home, '.npmrc'), `registry=https:${place}\n${place}:_authToken=${TOKEN}\n`);
  await field.run('npm', 'install', '--package-lock-only', '--no-audit', ...names);
  await field.run('git', 'add', 'package.json', 'package-lock.json');
  await field.run('git', 'commit', '--message', 'Add dependencies');
  prepared.add(field);
}

export default {
  title: `\`npm ci\` of ${PACKAGES} packages; by hand, on the host`,
  columns: ['ai CLI', 'by hand'],
  slow: true,
  backends: ['docker'],
  async prepare(field, column) {
    if (!prepared.has(field)) await setUp(field);
    const box = column === 'ai CLI' ? await readyBox(field, column) : undefined;
    const folder = box ? await field.run('ai', 'sandbox', 'path', box.branch) : field.repo;
    cpSync(join(realpathSync(findProgram('npm') ?? 'npm'), '../..'), join(folder, '.bench/npm'), { recursive: true });
    return () => {
      for (const made of ['node_modules', '.bench/cache']) rmSync(join(folder, made), { recursive: true, force: true });
      return timed(() => (box ? box.exec(['node', ...NPM, 'ci']) : field.run('node', ...NPM, 'ci')));
    };
  },
  targets: [
    { title: 'on Docker / on the host', value: (m) => m('docker', 'ai CLI') / m('docker', 'by hand'), atMost: 1.3 },
  ],
} satisfies Scenario;
