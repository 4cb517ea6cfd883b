import { posix } from 'node:path';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';

/** `name` matches at any depth, and with all that is below it: a symlink can stand in for a folder. */
const named = (...names: string[]): RegExp =>
  new RegExp(`(^|/)(${names.map((name) => name.replaceAll('.', '\\.').replaceAll('*', '[^/]*')).join('|')})(/|$)`);

const RULES: [RegExp, string][] = [
  [named('.agent-infra.toml', '.agent-infra', '.devcontainer', '.devcontainer.json'), 'sandbox settings'],
  [
    named(
      ...['.husky', '.huskyrc*', '.githooks', '.git-hooks', '.hooks', '.pre-commit-config.*', '.overcommit.yml'],
      ...['lefthook*', '.lefthook*', '.lintstagedrc*', 'lint-staged.config.*', '.simple-git-hooks.*'],
    ),
    'git hooks',
  ],
  [named('.gitattributes', '.gitmodules', '.gitconfig', '.lfsconfig'), 'git settings'],
  [/(^|\/)head$/, 'can make its folder a git repository with settings of its own'],
  [
    named('.vscode', '.idea', '.run', '.zed', '.helix', '*.code-workspace', '.exrc', '.nvim.lua', '.nvimrc'),
    'editor settings',
  ],
  [named('.vimrc', '.lazy.lua', '.dir-locals.el', '.dir-locals-2.el'), 'editor settings'],
  [
    named('eslint.config.*', '.eslintrc*', 'prettier.config.*', '.prettierrc.*js', '.prettierrc.*ts'),
    "run by editors' plugins",
  ],
  [
    named(
      ...['.roo', '.kiro', '.github/agents', '.github/skills'],
      ...['.claude', '.codex', '.gemini', '.opencode', 'opencode.json*', '.cursor', '.windsurf', '.continue'],
      ...['.mcp.json', '.aider.conf.yml', '.agents/skills', '.github/hooks'],
    ),
    'agent settings',
  ],
  [
    named(
      ...['claude.md', 'claude.local.md', 'agents.md', 'agents.override.md', 'gemini.md', '.cursorrules'],
      ...['.clinerules', '.windsurfrules', 'copilot-instructions.md', '.github/instructions'],
    ),
    'instructions that agents follow',
  ],
  [
    named('.envrc', '.env', '.env.local', 'mise.toml', 'mise.*.toml', '.mise*', '.config/mise', '.tool-versions'),
    'loaded by shells and tools in this folder',
  ],
  [
    named('flake.nix', 'shell.nix', 'devenv.nix', 'devbox.json', '.direnv', 'rust-toolchain*'),
    'loaded by shells and tools in this folder',
  ],
  [
    named(
      ...['.github/workflows', '.github/actions', 'action.yml', 'action.yaml', '.gitlab-ci.yml', '.gitlab', '.ci'],
      ...['.circleci', '.buildkite', '.travis.yml', '.drone.yml', '.woodpecker*', '.forgejo', '.gitea'],
      ...['jenkinsfile*', 'azure-pipelines.y*', 'bitbucket-pipelines.yml', 'cloudbuild.y*'],
    ),
    'run by CI',
  ],
  [/^(\.github|\.config|\.agents)$/, 'stands in for a folder of settings'],
  [
    named(
      ...['.npmrc', '.yarnrc*', '.yarn/plugins', '.yarn/releases', '.pnpmfile.*', 'pnpm-workspace.yaml', '.pnp.*'],
      ...['bunfig.toml', 'binding.gyp', 'node_modules', 'setup.py', 'sitecustomize.py', '*.pth', '.venv'],
      ...['.cargo', 'build.rs', 'gradlew', 'gradle/wrapper', 'mvnw', '.mvn', 'gemfile', '*.gemspec'],
      ...['composer.json', 'pyproject.toml', '*.gradle', '*.gradle.kts', 'package.yaml', 'package.json5'],
    ),
    'run by a package manager',
  ],
  [
    named('makefile', 'gnumakefile', 'justfile', '.justfile', 'taskfile.y*', 'rakefile', 'deno.json*'),
    'project commands',
  ],
];

/** A name as the most forgiving file system reads it: macOS folds case and skips some characters, Windows drops dots. */
export function foldPath(path: string): string {
  return path
    .normalize('NFKC')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .toUpperCase()
    .toLowerCase()
    .replaceAll('\\', '/')
    .replace(/(?<=[^./ ])[. ]+(?=\/|$)/g, '');
}

/** Why the host or CI would act on a file of this name, if it would. */
export function reasonForName(path: string): string | undefined {
  const folded = foldPath(path);
  return RULES.find(([pattern]) => pattern.test(folded))?.[1];
}

const NAMES_FILES =
  /^(alias\..*|include(if\..*)?\.path|core\.(hookspath|fsmonitor|editor|pager|sshcommand)|.*\.(clean|smudge|process|driver|textconv|command|cmd|program|external|helper))$/;

/** The paths in the checkout that the user's git settings may run or read. */
export function pathsInGitConfig(config: GitConfigEntry[], root = ''): string[] {
  return config
    .filter(({ key }) => NAMES_FILES.test(key))
    .flatMap(({ key, value }) => {
      const text = root ? value.replaceAll(`${root}/`, './') : value;
      if (key === 'core.hookspath') return [text.replace(/\/_\/?$/, '')];
      if (key.startsWith('include')) return [text.replace(/^\.\.\//, '')];
      return text.split(/[\s"'!;=]+/).filter((word) => /[./]/.test(word));
    })
    .map((path) => posix.normalize(path).replace(/\/$/, ''));
}

const PACKAGE_KEYS = [
  'scripts',
  'packageManager',
  'pnpm',
  'husky',
  'lint-staged',
  'simple-git-hooks',
  'config',
  'trustedDependencies',
];
const DEPENDENCY_KEYS = [
  'dependencies',
  'devDependencies',
  'optionalDependencies',
  'peerDependencies',
  'overrides',
  'resolutions',
];

/** Why a change to a package.json would run something, if it would. */
export function reasonForPackage(before: string, after: string): string | undefined {
  try {
    const [old, now] = [before, after].map((text) => JSON.parse(text.trim()));
    const differing = (one: Record<string, unknown> = {}, other: Record<string, unknown> = {}): string[] =>
      Object.keys({ ...one, ...other }).filter((key) => JSON.stringify(one[key]) !== JSON.stringify(other[key]));
    const keys = differing(old, now).filter((key) => PACKAGE_KEYS.includes(key));
    const names = keys.flatMap((key) => (key === 'scripts' ? differing(old.scripts, now.scripts) : key));
    if (names.length > 0) return `package scripts: ${names.slice(0, 5).join(', ').slice(0, 200)}`;
    const adds = (key: string): boolean =>
      differing(old[key], now[key]).some((name) => {
        const version = now[key]?.[name];
        return version !== undefined && (old[key]?.[name] === undefined || /[:/]/.test(JSON.stringify(version)));
      });
    return DEPENDENCY_KEYS.some(adds) ? 'new dependencies, whose install scripts run' : undefined;
  } catch {
    return 'package scripts, in a file that is not valid JSON';
  }
}
