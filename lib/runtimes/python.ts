import { firstLine, firstPresent, toolVersion, versionJudge } from './common.ts';
import { hosts, pythonRegistries, settings } from './python-settings.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

/** In the order in which they are chosen for a range that allows several. */
const VERSIONS = ['3.13', '3.12', '3.11', '3.10', '3.14', '3.9'];

function runtime(version?: string): Runtime {
  const exact = version?.includes('.') ? version : VERSIONS[0];
  return {
    name: `python${version ?? ''}`,
    family: 'python',
    version,
    hosts,
    settings,
    install: `install_toolchain python 'python=${exact} pip uv' 'python3 py3-pip uv' python python3 pip pip3 uv uvx`,
    check: { argv: ['python3', '--version'], judge: versionJudge('Python', /^Python (\d[\d.]*)/, version) },
  };
}

/** Whether some release of a minor version meets a specifier such as `>=3.10,<3.13`, or Poetry's `^3.11`. */
function allows(specifier: string, version: string): boolean {
  const minor = Number(version.slice(2));
  return Array.from(specifier.matchAll(/([<>=!~^]*) ?3\.(\d+)(\.\d+)?/g)).every(([, operator, bound, patch]) => {
    const difference = minor - Number(bound);
    if (operator === '<') return Number(patch) > 0 ? difference <= 0 : difference < 0;
    if (operator === '<=') return difference <= 0;
    if (operator === '!=') return patch !== undefined || difference !== 0;
    if (['>', '>=', '^'].includes(operator ?? '') || (operator === '~=' && !patch)) return difference >= 0;
    return difference === 0;
  });
}

function detect(read: ReadFile): Runtime | undefined {
  const pins = { '.python-version': firstLine(read('.python-version')), '.tool-versions': toolVersion(read, 'python') };
  for (const [file, pin] of Object.entries(pins)) {
    if (!pin) continue;
    const version = /\b3\.\d+/.exec(pin)?.[0];
    const offered = version && VERSIONS.includes(version) ? version : undefined;
    return { ...runtime(offered), check: runtime(version).check, detectedFrom: file };
  }
  const file = firstPresent(read, ['pyproject.toml', 'requirements.txt', 'setup.py', 'Pipfile']);
  if (!file) return undefined;
  const specifier = /^[ \t]*(?:requires-)?python[ \t]*=[ \t]*["']([^"'\n]+)/m.exec(read('pyproject.toml') ?? '')?.[1];
  const allowed = VERSIONS.filter((version) => allows(specifier ?? '', version));
  const judge = (stdout: string): string | undefined => {
    const found = /^Python (3\.\d+)/.exec(stdout)?.[1];
    if (!found) return runtime().check.judge(stdout);
    return allows(specifier ?? '', found) ? undefined : `Python ${found} is not one that pyproject.toml allows`;
  };
  const chosen = runtime(allowed[0]);
  return { ...chosen, check: { ...chosen.check, judge }, detectedFrom: file };
}

export const python: RuntimeFamily = {
  names: ['python', 'python3', ...VERSIONS.map((version) => `python${version}`).sort()],
  runtime,
  detect,
  registries: pythonRegistries,
};
