import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { keysOf } from '../../../lib/sandbox/config/check.ts';
import { initConfig } from '../../../lib/sandbox/config/init.ts';
import { schema } from '../../../lib/sandbox/config/schema.ts';
import { packageFile } from '../../../lib/sandbox/package-files.ts';
import { withFiles } from './files.ts';

const example = readFileSync(packageFile('.agent-infra.example.toml'), 'utf8');
const manual = readFileSync(packageFile('docs/configuration.md'), 'utf8');
const uncommented = (text) => text.replace(/^# (?=\[[\w.-]+\]|[\w.-]+ = )/gm, '');

function sets(data, [key, ...rest]) {
  if (key === undefined || data === undefined) return data !== undefined;
  return (key === '<name>' ? Object.values(data) : [data[key]]).some((inner) => sets(inner, rest));
}

test('the example, copied into a repository, gives the defaults and asks for no trust', async () => {
  const { load } = withFiles({ repo: example });
  expect(await load()).toEqual(await load({ repoRoot: undefined }));
});

test.each(['base', 'dockerfile'])('every commented line of the example is valid (without %s)', async (rival) => {
  const { load, home } = withFiles({ user: uncommented(example).replace(new RegExp(`^${rival} = .*`, 'm'), '') });
  writeFileSync(join(home, '.agent-infra/Dockerfile'), '');
  expect((await load({ profile: 'review' })).network.mode).toBe('none');
});

test('the example sets every key', () => {
  const data = parse(uncommented(example));
  const missing = keysOf(schema).filter((path) => !sets(data, path));
  expect(missing.map((path) => path.join('.'))).toEqual([]);
});

test('the manual names every key, or the named table that holds it, and its sample is valid', async () => {
  const keys = keysOf(schema).map((path) => path.join('.').replace(/(?<=<name>|^credentials\.).*/, ''));
  expect(keys.filter((key) => !manual.includes(`\`${key}`))).toEqual([]);
  const { load } = withFiles({ user: /```toml\n([^`]*)/.exec(manual)[1] });
  expect((await load()).image.packages).toEqual(['jq']);
});

test('the starters change nothing as written, and are valid with every line turned on', async () => {
  const { load, trust, place, userFile, repoFile } = withFiles();
  const defaults = await load();
  expect(initConfig(place)).toEqual({ file: repoFile, created: true });
  expect(initConfig('user')).toEqual({ file: userFile, created: true });
  expect(await load()).toEqual(defaults);
  for (const file of [userFile, repoFile]) writeFileSync(file, uncommented(readFileSync(file, 'utf8')));
  await trust();
  expect(await load({ profile: 'offline' })).toMatchObject({ backend: 'podman', network: { mode: 'none' } });
});

test('init writes neither over a file nor through a link', () => {
  const { place, home, userFile, repoFile } = withFiles({ user: 'mine' });
  symlinkSync(join(home, 'elsewhere'), repoFile);
  expect([initConfig('user').created, initConfig(place).created]).toEqual([false, false]);
  expect(readFileSync(userFile, 'utf8')).toBe('mine');
  expect(existsSync(join(home, 'elsewhere'))).toBe(false);
});
