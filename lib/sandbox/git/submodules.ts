import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import type { Operation } from '../progress.ts';
import { foldersOf, type SandboxRecord, type Submodule } from '../records/record.ts';
import { unlessMissing } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { MIRRORED_PREFIXES, type Unit } from '../shared/git-protocol.ts';
import { listGitlinks } from '../shared/gitlinks.ts';
import { INSIDE } from '../shared/layout.ts';
import { updateCopiedStore } from './copied-store.ts';
import { seedGitDir } from './seed.ts';
import { hostUnits } from './stores.ts';
import { checkOut } from './worktree.ts';

// A submodule's files are in the worktree like any others, with no mount that moving a folder could defeat. Its `.git`
// pointer serves the sandbox alone: on the host it leads nowhere, and host git is kept from following it.

interface Parent extends Submodule {
  git: Git;
  commit: string;
  env?: NodeJS.ProcessEnv;
}

async function namesByPath({ git, commit }: Parent): Promise<Map<string, string>> {
  const args = [
    'config',
    '--no-includes',
    '--blob',
    `${commit}:.gitmodules`,
    '-z',
    '--get-regexp',
    String.raw`^submodule\..*\.path$`,
  ];
  const { stdout } = await git.run(args, { allowFailure: true });
  return new Map(
    [...stdout.matchAll(/submodule\.([^\n]*)\.path\n([^\0]*)\0/g)].map(([, name = '', path = '']) => [path, name]),
  );
}

/** The main checkout's settings, but for filters, whose programs would run in the new worktree. */
function withoutFilters(keys: string[]): NodeJS.ProcessEnv {
  const filters = keys.filter((key) => /^filter\.(?!lfs\.)/.test(key));
  const pairs = filters.flatMap((key, at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, ''],
  ]);
  return { GIT_CONFIG_COUNT: String(filters.length), ...Object.fromEntries(pairs) };
}

async function checkOutBelow(
  record: SandboxRecord,
  parent: Parent,
  units: Unit[],
  operation: Operation,
): Promise<Submodule[]> {
  const links = await listGitlinks(parent.git, { env: parent.env });
  const names = links.length > 0 ? await namesByPath(parent) : undefined;
  const done: Submodule[] = [];
  for (const { path: ownPath, commit } of links) {
    const name = names?.get(ownPath);
    const path = posix.join(parent.path, ownPath);
    const folder = join(realpathSync(record.worktree), path);
    if (name === undefined || unlessMissing(() => realpathSync(folder)) !== folder) continue;
    const unit = `${parent.unit && `${parent.unit}/`}modules/${name}`;
    const git = new Git(join(record.repo.commonDir, unit), folder);
    if (!units.includes(unit) || !(await git.resolve(commit))) {
      const message = `The submodule ${path} is empty, as this machine lacks its commit. Before creating a sandbox, run \`git submodule update --init --recursive\` and \`git submodule absorbgitdirs\` in the main checkout.`;
      operation.onProgress?.({ type: 'notice', message });
      continue;
    }
    const gitDir = join(foldersOf(record).git, unit);
    const [hostConfig, refs] = await Promise.all([readHostGitConfig(git.gitDir), git.refs(...MIRRORED_PREFIXES)]);
    const env = { GIT_INDEX_FILE: join(gitDir, 'index'), ...withoutFilters(hostConfig.map(({ key }) => key)) };
    mkdirSync(gitDir, { recursive: true });
    await checkOut(git, commit, { env, signal: operation.signal });
    if (record.copiedUnits.includes(unit)) await updateCopiedStore(record.repo, unit, [commit]);
    const settings = [{ key: 'core.worktree', value: posix.join(INSIDE.workspace, path) }];
    seedGitDir({ gitDir, unit, hostGitDir: git.gitDir, hostConfig, commit, refs, settings });
    writeFileSync(join(folder, '.git'), `gitdir: ${posix.join(INSIDE.git, unit)}\n`, { flag: 'wx' });
    // Git counts a submodule as initialised once it has a URL, and the host's may hold a password.
    const activation = `[submodule ${JSON.stringify(name)}]\n\tactive = true\n\turl = ${JSON.stringify(posix.join(INSIDE.git, unit))}\n`;
    writeFileSync(join(foldersOf(record).git, parent.unit, 'config'), activation, { flag: 'a' });
    done.push({ unit, path }, ...(await checkOutBelow(record, { unit, path, git, commit, env }, units, operation)));
  }
  return done;
}

/** Checks out, in a new sandbox, the submodules that the host has, each with a git directory of the sandbox's own. */
export function checkOutSubmodules(record: SandboxRecord, git: Git, operation: Operation): Promise<Submodule[]> {
  return checkOutBelow(
    record,
    { unit: '', path: '', git, commit: record.start.commit },
    hostUnits(record.repo),
    operation,
  );
}
