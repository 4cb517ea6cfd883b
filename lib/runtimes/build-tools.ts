import { firstPresent, packageManagerVersion, toolVersion, versionJudge } from './common.ts';
import type { ReadFile, Runtime } from './types.ts';

/** Something to check inside, which may or may not be installed by us. */
export type Expectation = Pick<Runtime, 'name' | 'family' | 'detectedFrom' | 'check'>;

/** `files` show that a project uses the tool, unless it brings its own `wrapper`. */
const TOOLS = [
  { name: 'bun', files: ['bun.lock', 'bun.lockb'] },
  { name: 'gradle', files: ['build.gradle', 'build.gradle.kts'], wrapper: 'gradlew' },
  { name: 'maven', program: 'mvn', files: ['pom.xml'], wrapper: 'mvnw' },
  { name: 'poetry', files: ['poetry.lock'] },
  { name: 'pipx', files: [] },
  { name: 'uv', files: ['uv.lock'] },
];

/** The build tools that a repository asks for. Only a pinned one is run, as some take seconds to give a version. */
export function expectedBuildTools(read: ReadFile): Expectation[] {
  return TOOLS.flatMap(({ name, program = name, files, wrapper }) => {
    const pins = { '.tool-versions': toolVersion(read, name), 'package.json': packageManagerVersion(read, name) };
    const [pinFile, pin = ''] = Object.entries(pins).find(([, value]) => value) ?? [];
    const detectedFrom = pinFile ?? (wrapper && read(wrapper) !== undefined ? undefined : firstPresent(read, files));
    if (!detectedFrom) return [];
    const pinned = /^\d[\d.]*$/.test(pin);
    const report = pinned ? '"$0" --version | grep -Eo "[0-9]+(\\.[0-9]+)+" | head -n 1' : ':';
    const argv = [
      'sh',
      '-c',
      `command -v "$0" >/dev/null || { echo "$0 is not in the sandbox" >&2; exit 1; }; ${report}`,
      program,
    ];
    const judge = pinned ? versionJudge(name, /^(\d[\d.]*)/, pin) : () => undefined;
    return [{ name, family: name, detectedFrom, check: { argv, judge } }];
  });
}
