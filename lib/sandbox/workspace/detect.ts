import { join } from 'node:path';
import { GRADLE_FILES, GRADLE_SCRIPT } from '../../runtimes/gradle-files.ts';
import { projectsAmong, projectsIn } from '../../runtimes/projects.ts';
import { SandboxError } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';
import { shellQuote } from '../shared/text.ts';
import { readUntrusted } from '../state/untrusted-file.ts';

const MAX_MANIFEST_BYTES = 4 * 1024 * 1024;

const NPM = 'npm ci --no-audit --no-fund';
/** A project gets one command of each table: the first whose file it has. `packageManager` overrules this order. */
const JAVASCRIPT = {
  'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
  'yarn.lock': 'yarn install --frozen-lockfile',
  'bun.lock': 'bun install --frozen-lockfile',
  'bun.lockb': 'bun install --frozen-lockfile',
  'npm-shrinkwrap.json': NPM,
  'package-lock.json': NPM,
};
const PYTHON = {
  'uv.lock': 'uv sync --frozen',
  'poetry.lock': 'poetry install --no-interaction',
  // Only Python 3.13 and later hide the folder from git themselves.
  'requirements.txt':
    "python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install -r requirements.txt",
};
const DEV_REQUIREMENTS = ['requirements-dev.txt', 'dev-requirements.txt', 'requirements-test.txt'];
const GRADLE = `gradle --no-daemon --init-script ${INSIDE.control}/${GRADLE_SCRIPT} fetchDependencies`;
const JAVA = {
  'pom.xml': 'mvn --batch-mode --no-transfer-progress dependency:go-offline',
  ...Object.fromEntries(GRADLE_FILES.map((name) => [name, GRADLE])),
};
const OTHERS = { 'go.sum': 'go mod download', 'Cargo.lock': 'cargo fetch --locked' };

const found = (table: Record<string, string>, names: string[]): string[] =>
  Object.entries(table).flatMap(([file, command]) => (names.includes(file) ? command : []));

/** The text of a manifest in a worktree. One that is a link, or too large, counts as empty. */
export function readManifest(folder: string, path: string): string {
  try {
    return readUntrusted(folder, path, MAX_MANIFEST_BYTES)?.toString() ?? '';
  } catch (error) {
    if (error instanceof SandboxError) return '';
    throw error;
  }
}

function javascript(names: string[], manifest: () => string): string | undefined {
  const managers = names.includes('package.json') ? found(JAVASCRIPT, names) : [];
  const named = managers[1] && /"packageManager"\s*:\s*"(\w+)@/.exec(manifest())?.[1];
  const chosen = managers.find((command) => command.startsWith(`${named} `)) ?? managers[0];
  return chosen?.startsWith('yarn') && names.includes('.yarnrc.yml') ? 'yarn install --immutable' : chosen;
}

function python(names: string[]): string | undefined {
  const [command] = found(PYTHON, names);
  if (command !== PYTHON['requirements.txt']) return command;
  return [command, ...DEV_REQUIREMENTS.filter((name) => names.includes(name))].join(' -r ');
}

/** A wrapper gives the version that the project wants. */
function java(names: string[]): string | undefined {
  return found(JAVA, names)[0]?.replace(/^\w+/, (tool) => (names.includes(`${tool}w`) ? `./${tool}w` : tool));
}

/** The commands that the lockfiles at the top of a checkout, and of the projects near it, ask for. */
export function detectSetup(root: string): string[] {
  const projects = projectsIn(root);
  const top = projects.get('.') ?? [];
  // The members of a workspace or a build are installed from its top, and a lockfile in one is a stray.
  const hasWorkspaces = (): boolean =>
    top.includes('pnpm-workspace.yaml') || /"workspaces"\s*:/.test(readManifest(root, 'package.json'));
  return [...projects].flatMap(([folder, names]) => {
    const nested = folder !== '.';
    const commands = [
      nested && hasWorkspaces() ? undefined : javascript(names, () => readManifest(root, join(folder, 'package.json'))),
      python(names),
      nested && java(top) ? undefined : java(names),
      ...found(OTHERS, names),
    ];
    return commands.flatMap((command) =>
      command && nested ? `cd ${shellQuote(folder)} && ${command}` : (command ?? []),
    );
  });
}

/** The program that a detected command runs. A wrapper script runs Java. */
export function programOf(command: string): string {
  const [program = ''] = command.replace(/^cd .*? && /, '').split(' ');
  return program.startsWith('./') ? 'java' : program;
}

/** Where the projects among a commit's files put their dependencies. */
export function dependencyFolders(tracked: string[]): string[] {
  return [...projectsAmong(tracked)].flatMap(([folder, names]) => [
    ...(names.includes('package.json') ? [join(folder, 'node_modules')] : []),
    // Poetry keeps its environments in the home folder, and would take an empty `.venv` for a broken one.
    ...(python(names)?.match(/^(uv|python3) /) ? [join(folder, '.venv')] : []),
  ]);
}
