import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import type { Env, Machine, TestEngine } from './machine.ts';

const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
const PROGRAMS = ['git', 'git-lfs', 'npm', 'tmux', 'gpg', 'docker', 'podman', 'bwrap', 'micromamba'];
const PLAIN_SETTINGS = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'NO_PROXY', 'no_proxy'];
const URL_SETTINGS = ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy'];

export function findProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...SYSTEM_PATH];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

function withoutCredentials(url: string): string {
  return url.replace(/^(\w+:\/\/)?[^/]*@/, '$1');
}

/** The little of this machine's environment that tests may see. */
export async function machineEnvironment(): Promise<Env> {
  const programs = [process.execPath, ...PROGRAMS.flatMap((name) => findProgram(name) ?? [])];
  const ownFolders = programs.map(dirname).filter((folder) => !SYSTEM_PATH.includes(folder));
  const env: Env = { PATH: [...new Set(ownFolders), ...SYSTEM_PATH].join(delimiter), LANG: 'C.UTF-8' };
  for (const name of [...PLAIN_SETTINGS, ...URL_SETTINGS]) {
    const value = process.env[name];
    if (value) env[name] = URL_SETTINGS.includes(name) ? withoutCredentials(value) : value;
  }
  env.npm_config_registry = withoutCredentials((await execa('npm', ['config', 'get', 'registry'])).stdout);
  return env;
}

/** A whole environment. Clients of any engine but the given one are pointed at a socket that does not exist. */
export function isolatedEnvironment(machine: Machine, home: string, engine?: TestEngine): Env {
  const nowhere = `unix://${join(home, 'no-engine.sock')}`;
  return {
    ...machine.env,
    HOME: home,
    AGENT_INFRA_HOME: join(home, '.agent-infra'),
    GIT_CONFIG_NOSYSTEM: '1',
    // The machine's own file may hold credentials, and a `cafile` that overrules a test's authority.
    npm_config_globalconfig: join(home, 'no-global-npmrc'),
    DOCKER_HOST: nowhere,
    ...(engine?.backend !== 'podman' && { CONTAINER_HOST: nowhere }),
    ...engine?.env,
  };
}

export function replaceProcessEnvironment(env: Env): void {
  for (const name of Object.keys(process.env)) {
    if (!/^(VITEST|AGENT_INFRA_TEST_)/.test(name)) delete process.env[name];
  }
  Object.assign(process.env, env);
}
