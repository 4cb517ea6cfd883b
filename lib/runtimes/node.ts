import intersects from 'semver/ranges/intersects.js';
import validRange from 'semver/ranges/valid.js';
import { firstLine, hostsOf, manifest, toolVersion, versionJudge } from './common.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

export const DEFAULT_NODE = '22';
/** In the order in which they are chosen for a range that allows several. */
const MAJORS = [DEFAULT_NODE, '24', '20'];
const OTHER_MAJORS = ['26', '25', '23', '21', '19', '18', '16', '14', '12'];
const ANY = '*';
const LTS_NAMES: Record<string, string> = { gallium: '16', hydrogen: '18', iron: '20', jod: '22', krypton: '24' };

function runtime(version?: string): Runtime {
  return {
    name: `node${version ?? ''}`,
    family: 'node',
    version,
    hosts: ({ npm }) => hostsOf(npm),
    install: version
      ? `node --version 2>/dev/null | grep -q '^v${version}\\.' || install_toolchain node nodejs=${version} 'nodejs~${version} npm' node npm npx`
      : '',
    check: { argv: ['node', '--version'], judge: versionJudge('Node', /^v(\d[\d.]*)/, version) },
  };
}

/** The major version for a version, a range or one of nvm's aliases. Nothing where it names no version. */
function majorOf(wanted: string): string | undefined {
  if (wanted === ANY) return undefined;
  const alias = /^lts[/-](\w+)$/i.exec(wanted)?.[1]?.toLowerCase();
  if (alias) return Object.hasOwn(LTS_NAMES, alias) ? LTS_NAMES[alias] : undefined;
  const range = validRange(wanted.toLowerCase(), { loose: true });
  const majors = [...MAJORS, ...OTHER_MAJORS];
  if (!range || majors.slice(0, 3).every((major) => intersects(range, major))) return undefined;
  return majors.find((major) => intersects(range, major));
}

function detect(read: ReadFile): Runtime | undefined {
  const { engines, volta } = manifest(read) as Record<string, { node?: unknown } | undefined>;
  const sources = Object.entries({
    '.nvmrc': firstLine(read('.nvmrc')),
    '.node-version': firstLine(read('.node-version')),
    '.tool-versions': toolVersion(read, 'node|nodejs'),
    'package.json': read('package.json') && String(volta?.node ?? engines?.node ?? ANY),
  });
  const [file, wanted] = sources.find(([, value]) => value) ?? [];
  if (!wanted) return undefined;
  const major = majorOf(wanted.slice(0, 200));
  if (!major || MAJORS.includes(major)) return { ...runtime(major), detectedFrom: file };
  // The nearest version that we have is installed, and the check tells the user that it is not the one they named.
  const nearest = Number(major) < 22 ? '20' : '24';
  return { ...runtime(major), version: nearest, install: runtime(nearest).install, detectedFrom: file };
}

export const node: RuntimeFamily = { names: ['node', 'node20', 'node22', 'node24'], runtime, detect };
