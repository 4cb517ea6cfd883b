import { firstPresent, toolVersion, versionJudge } from './common.ts';
import { GRADLE_FILES } from './gradle-files.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

/** Something to check inside, which may or may not be installed by us. */
export type Expectation = Pick<Runtime, 'name' | 'family' | 'detectedFrom' | 'check'>;

/** `files` show that a project uses the tool, unless it brings its own `wrapper`. */
interface Tool {
  name: string;
  program?: string;
  files: string[];
  wrapper?: string;
}

/** Those that come with another runtime, or from the user. */
const ONLY_CHECKED: Tool[] = [
  { name: 'maven', program: 'mvn', files: ['pom.xml'], wrapper: 'mvnw' },
  { name: 'pipx', files: [] },
  { name: 'uv', files: ['uv.lock'] },
];

/** Only a pinned tool is run, as some take seconds to give a version. */
function expectation({ name, program = name }: Tool, pin = ''): Expectation {
  const pinned = /^\d[\d.]*$/.test(pin);
  const report = pinned ? '"$0" --version | grep -Eo "[0-9]+(\\.[0-9]+)+" | head -n 1' : ':';
  const script = `command -v "$0" >/dev/null || { echo "$0 is not in the sandbox" >&2; exit 1; }; ${report}`;
  const judge = pinned ? versionJudge(name, /^(\d[\d.]*)/, pin) : () => undefined;
  return { name, family: name, check: { argv: ['sh', '-c', script, program], judge } };
}

function detect(tool: Tool, read: ReadFile): Expectation | undefined {
  const pin = toolVersion(read, tool.name);
  const wrapped = tool.wrapper && read(tool.wrapper) !== undefined;
  const detectedFrom = pin ? '.tool-versions' : !wrapped && firstPresent(read, tool.files);
  return detectedFrom ? { ...expectation(tool, pin), detectedFrom } : undefined;
}

/** The build tools that a repository asks for, and that are no runtimes. */
export function expectedBuildTools(read: ReadFile): Expectation[] {
  return ONLY_CHECKED.flatMap((tool) => detect(tool, read) ?? []);
}

/** A tool of which images get the newest version. Its language's runtime names the registries. */
function installed(tool: Tool): RuntimeFamily {
  const { name } = tool;
  const rest = { hosts: () => [], install: `install_toolchain ${name} ${name} ${name} ${name}` };
  return {
    names: [name],
    runtime: () => ({ ...expectation(tool), ...rest }),
    detect(read) {
      const found = detect(tool, read);
      return found && { ...found, ...rest };
    },
  };
}

export const poetry = installed({ name: 'poetry', files: ['poetry.lock'] });
export const gradle = installed({ name: 'gradle', files: GRADLE_FILES, wrapper: 'gradlew' });
