import { hostsOf, packageManagerVersion, versionJudge } from './common.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

/** The last major version that runs on every Node that we offer. */
const DEFAULT_VERSION = '10';
/** The major versions that write the older lockfile formats, which later ones refuse in a frozen install. */
const BY_LOCKFILE: Record<string, string> = { '5': '7', '6': '8' };

function runtime(version?: string): Runtime {
  return {
    name: 'pnpm',
    family: 'pnpm',
    version,
    hosts: ({ npm }) => hostsOf(npm),
    install: `npm install --global --force pnpm@${version ?? DEFAULT_VERSION}`,
    // Away from the project, where pnpm would first download the version that it names.
    check: { argv: ['sh', '-c', 'cd / && pnpm --version'], judge: versionJudge('pnpm', /^(\d\S*)/m, version) },
  };
}

function detect(read: ReadFile): Runtime | undefined {
  const named = packageManagerVersion(read, 'pnpm');
  if (named) return { ...runtime(named), detectedFrom: 'package.json' };
  const lockfile = read('pnpm-lock.yaml');
  if (lockfile === undefined) return undefined;
  const format = /^lockfileVersion: ['"]?(\d+)/m.exec(lockfile)?.[1] ?? '';
  return { ...runtime(BY_LOCKFILE[format]), detectedFrom: 'pnpm-lock.yaml' };
}

export const pnpm: RuntimeFamily = { names: ['pnpm'], runtime, detect };
