import { appendFileSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { formatGitConfig } from '../gitconfig/format.ts';
import { allValues, type GitConfigEntry, lastValue, splitKey } from '../gitconfig/host-config.ts';
import { sandboxGitFiles } from '../gitconfig/sanitize.ts';
import { readTemplate } from '../package-files.ts';
import { TASKS_FOLDER } from '../records/find.ts';
import { type Repository, type SandboxRecord, WORKTREE_PREFIX, worktreeGit } from '../records/record.ts';
import { writeIfChanged } from '../shared/atomic-write.ts';
import { Git } from '../shared/git.ts';
import { makePrivateFolder } from '../state/home.ts';

// The user's own git runs in a worktree whose files the agent writes. These settings, included for our worktrees only,
// keep it from running any of them. They live in the repository's git directory, so that they move with it.

export const GUARD_FOLDER = 'agent-infra';
/** Each hook's template. `git commit -a` installs its index without running `post-index-change` on it. */
const HOOKS = {
  'post-index-change': 'post-index-change',
  'post-commit': 'post-index-change',
  'prepare-commit-msg': 'prepare-commit-msg',
  'pre-push': 'pre-push',
};
const INCLUDE_KEY = `includeIf.gitdir:./worktrees/${WORKTREE_PREFIX}*.path`;
const INCLUDE_PATH = `${GUARD_FOLDER}/worktree.config`;

/** Settings that name a program, each with a harmless value for when the program would come from the worktree. */
const PROGRAMS: [RegExp, string][] = [
  [/^(core\.pager|pager\..*|diff\..*\.textconv|interactive\.difffilter)$/, 'cat'],
  [/^(core|sequence)\.editor$/, 'vi'],
  [
    /^(diff\.external|diff\..*\.command|merge\..*\.driver|gpg\.(.*\.)?program|gpg\.ssh\.defaultkeycommand|trailer\..*\.(cmd|command))$/,
    'false',
  ],
];

/** These load code or settings from the folder that they run in, as `python -m json.tool` and `npx name` do. */
const RUNNERS =
  /(^|[\s/"'])(python[\d.]*|node|npx|npm|pnpm|yarn|bunx?|deno|ruby|bundle|perl|php|java|uvx?|poetry|pipenv|cargo|go|make|(ba|z)?sh)["']?\s/;

function mayRunWorktreeCode(command: string): boolean {
  if (RUNNERS.test(command)) return true;
  const words = command.match(/"[^"]*"|'[^']*'|(?:\\.|[^\s=])+/g) ?? [];
  return words.some((word) => word.includes('/') && !/^["']?([/~]|\$\{?HOME)/.test(word));
}

type Leave = Pick<SandboxRecord['config']['git'], 'host_hooks' | 'trusted_filters'>;
const NO_LEAVE: Leave = { host_hooks: false, trusted_filters: [] };

function guardSettings(
  { host_hooks, trusted_filters }: Leave,
  host: GitConfigEntry[],
  folder: string,
): GitConfigEntry[] {
  const settings = new Map([
    ['core.fsmonitor', 'false'],
    ['core.excludesFile', join(folder, 'ignore')],
    ['diff.ignoreSubmodules', 'dirty'],
    ['diff.submodule', 'short'],
    ['status.submoduleSummary', 'false'],
    ['submodule.recurse', 'false'],
    ['fetch.recurseSubmodules', 'false'],
    ['push.recurseSubmodules', 'no'],
  ]);
  // Every hook, since those in .git/hooks usually run the worktree's own scripts.
  if (!host_hooks) settings.set('core.hooksPath', join(folder, 'hooks'));
  // Where a file has become a repository, `commit -a` adds it and sums it up before any hook can mark it.
  if (!host_hooks) settings.set('commit.status', 'false');
  for (const { key, value } of host) {
    const { section, subsection } = splitKey(key);
    if (section === 'hook' && subsection && !host_hooks) settings.set(`hook.${subsection}.enabled`, 'false');
    // A filter runs in the worktree, where even `python -m name` finds the agent's files first.
    if (section === 'filter' && subsection && !['lfs', ...trusted_filters].includes(subsection)) {
      for (const name of ['clean', 'smudge']) settings.set(`filter.${subsection}.${name}`, '');
      // Only where it is set: even an empty `process` would hide the other two from a sandbox that trusts them.
      if (key.endsWith('.process')) settings.set(key, '');
      settings.set(`filter.${subsection}.required`, 'false');
    }
    const harmless = PROGRAMS.find(([pattern]) => pattern.test(key))?.[1];
    if (harmless && mayRunWorktreeCode(value)) settings.set(key, harmless);
  }
  return [...settings].map(([key, value]) => ({ key, value }));
}

/**
 * Every worktree gets the whole guard. One whose sandbox was given leave then reads a file of its own, which puts the
 * user's values back. Gives the lines that include those files.
 */
function writeExceptions(record: SandboxRecord, host: GitConfigEntry[], folder: string): GitConfigEntry[] {
  const kept = new Set(guardSettings(record.config.git, host, folder).map(({ key }) => key));
  const byDefault = (key: string): string => {
    if (key === 'core.hooksPath') return join(record.repo.commonDir, 'hooks');
    return key.startsWith('filter.') ? '' : 'true';
  };
  const restored = guardSettings(NO_LEAVE, host, folder)
    .filter(({ key }) => !kept.has(key))
    .map(({ key }) => ({ key, value: lastValue(host, key) ?? byDefault(key) }));
  const own = join(folder, WORKTREE_PREFIX + record.id);
  if (restored.length > 0) writeIfChanged(own, formatGitConfig(restored), { mode: 0o644 });
  else rmSync(own, { force: true });
  return readdirSync(folder)
    .filter((name) => name.startsWith(WORKTREE_PREFIX))
    .map((name) => ({ key: `includeIf.gitdir:**/worktrees/${name}.path`, value: name }));
}

/** The caller holds the repository's lock. */
export async function installGuard(record: SandboxRecord, host: GitConfigEntry[]): Promise<void> {
  const { commonDir } = record.repo;
  const folder = join(commonDir, GUARD_FOLDER);
  const hooks = makePrivateFolder(join(folder, 'hooks'));
  for (const [hook, template] of Object.entries(HOOKS))
    writeIfChanged(join(hooks, hook), readTemplate(template), { mode: 0o755 });
  writeIfChanged(
    join(folder, 'ignore'),
    `${sandboxGitFiles(host, process.env).files.gitignore ?? ''}\n/${TASKS_FOLDER}\n`,
    { mode: 0o644 },
  );
  const settings = guardSettings(NO_LEAVE, host, folder);
  const exceptions = writeExceptions(record, host, folder);
  writeIfChanged(join(commonDir, INCLUDE_PATH), formatGitConfig([...settings, ...exceptions]), { mode: 0o644 });

  // The last value wins, so the include goes to the end again when a later line would undo it.
  const at = host.findLastIndex(({ key }) => key === INCLUDE_KEY.replace('includeIf', 'includeif'));
  const later = host.slice(at + 1);
  if (at >= 0 && !settings.some(({ key }) => allValues(later, key).length > 0)) return;
  const git = new Git(commonDir);
  if (at >= 0) await git.run(['config', '--local', '--unset-all', INCLUDE_KEY], { allowFailure: true });
  await git.run(['config', '--local', '--replace-all', INCLUDE_KEY, INCLUDE_PATH]);
}

/** A worktree's own settings, which `git worktree add` copies from the user's, are read after the repository's. */
export function guardWorktreeConfig(record: SandboxRecord): void {
  const path = join(worktreeGit(record).gitDir, 'config.worktree');
  if (existsSync(path))
    appendFileSync(path, `\n${formatGitConfig([{ key: 'include.path', value: `../../${INCLUDE_PATH}` }])}`);
}

/** For when the repository's last sandbox has gone. The caller holds its lock. */
export async function removeGuard({ commonDir }: Repository): Promise<void> {
  await new Git(commonDir).run(['config', '--local', '--unset-all', INCLUDE_KEY], { allowFailure: true });
  rmSync(join(commonDir, GUARD_FOLDER), { recursive: true, force: true });
}
