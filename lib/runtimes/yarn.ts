import { hostsOf, packageManagerVersion, versionJudge, withoutLogins } from './common.ts';
import { hidePathToken } from './path-token.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

function runtime(version?: string): Runtime {
  // Yarn 2 and later are published under another name.
  const spec = Number.parseInt(version ?? '1', 10) < 2 ? `yarn@${version ?? 1}` : `@yarnpkg/cli-dist@${version}`;
  return {
    name: 'yarn',
    family: 'yarn',
    version,
    hosts: ({ npm, env }) => hostsOf([...npm, env.YARN_NPM_REGISTRY_SERVER, 'https://registry.yarnpkg.com']),
    // Yarn 2 and later read neither npm's settings nor the usual proxy variables.
    settings: ({ npm, env }, { proxy }) => ({
      env: {
        YARN_HTTP_PROXY: proxy?.origin,
        YARN_HTTPS_PROXY: proxy?.origin,
        YARN_NPM_REGISTRY_SERVER: hidePathToken(withoutLogins(env.YARN_NPM_REGISTRY_SERVER) ?? '').url || npm[0],
      },
    }),
    // The official Node images have a Yarn of their own in the way.
    install: `npm install --global --force ${spec}`,
    check: { argv: ['yarn', '--version'], judge: versionJudge('Yarn', /^(\d\S*)/m, version) },
  };
}

function detect(read: ReadFile): Runtime | undefined {
  const named = packageManagerVersion(read, 'yarn');
  if (named) return { ...runtime(named), detectedFrom: 'package.json' };
  const lockfile = read('yarn.lock');
  if (lockfile === undefined) return undefined;
  const format = /^__metadata:\s+version: (\d+)/m.exec(lockfile)?.[1];
  return { ...runtime(format && (Number(format) < 7 ? '3' : '4')), detectedFrom: 'yarn.lock' };
}

export const yarn: RuntimeFamily = { names: ['yarn'], runtime, detect };
