import { firstPresent, hostsOf, packageManagerVersion, toolVersion, versionJudge } from './common.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

function runtime(version?: string): Runtime {
  return {
    name: 'bun',
    family: 'bun',
    version,
    hosts: ({ npm }) => hostsOf(npm),
    install: `npm install --global --force bun@${version ?? 1}`,
    check: { argv: ['bun', '--version'], judge: versionJudge('Bun', /^(\d\S*)/, version) },
  };
}

function detect(read: ReadFile): Runtime | undefined {
  const named = packageManagerVersion(read, 'bun');
  if (named) return { ...runtime(named), detectedFrom: 'package.json' };
  const pin = toolVersion(read, 'bun');
  const file = pin ? '.tool-versions' : firstPresent(read, ['bun.lock', 'bun.lockb']);
  return file ? { ...runtime(/^\d[\d.]*$/.exec(pin ?? '')?.[0]), detectedFrom: file } : undefined;
}

export const bun: RuntimeFamily = { names: ['bun'], runtime, detect };
