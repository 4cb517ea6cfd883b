import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { readDefaults } from '../../../lib/sandbox/network/defaults.ts';
import { prepareNetwork } from '../../../lib/sandbox/network/prepare.ts';
import { foldersOf } from '../../../lib/sandbox/records/record.ts';
import { scratch } from './mocks.ts';

function sandbox(settings: object, network = {}) {
  const home = scratch();
  vi.stubEnv('HOME', home).stubEnv('AGENT_INFRA_HOME', home).stubEnv('npm_config_registry', 'https://npm.corp.test');
  const config = {
    tools: [],
    runtimes: [],
    agents: {},
    ...settings,
    network: { mode: 'allowlist', host_ports: [], ...network },
  };
  const record = { name: 'box', repo: { commonDir: home, root: scratch() }, engine: { backend: 'bubblewrap' }, config };
  mkdirSync(foldersOf(record).home, { recursive: true });
  return record;
}

test("the default list is the agents' endpoints and the runtimes' registries, and only the user's own may be private", async () => {
  const record = sandbox({ tools: ['codex'], runtimes: ['python'] });
  vi.stubEnv('PIP_INDEX_URL', 'https://pip.corp.test/simple');
  writeFileSync(join(record.repo.root, '.npmrc'), '@a:registry=https://from-the-project.test/');
  await prepareNetwork(record);
  const { allow, allowPrivate } = readDefaults(record);
  expect(allow).toEqual(expect.arrayContaining(['api.openai.com', 'pypi.org']));
  expect(allow.join()).not.toMatch(/anthropic|crates|from-the-project/);
  expect(allowPrivate).toEqual(['pip.corp.test', 'https://npm.corp.test']);
});

test.each([80, 13128])('host port %i, which cannot be opened inside, is refused before the start', async (port) => {
  await expect(prepareNetwork(sandbox({}, { host_ports: [port] }))).rejects.toMatchObject({ code: 'BAD_HOST_PORT' });
});
