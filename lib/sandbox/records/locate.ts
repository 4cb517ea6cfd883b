import { existsSync, realpathSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { codeOf, namesIn, SandboxError, unlessMissing } from '../shared/errors.ts';
import { gitEnv } from '../shared/git.ts';
import { hostUser } from '../shared/host-paths.ts';
import { run } from '../shared/run.ts';
import { records } from '../shared/text.ts';
import { statePath } from '../state/home.ts';
import { projectSlug, sandboxName } from './names.ts';
import { type Repository, sandboxFolder, worktreeGit } from './record.ts';
import { listRecords, storedIn } from './store.ts';

const HINT = 'Run this in a git repository. `ai sandbox ls --all` shows the sandboxes of every repository.';

export interface Place {
  /** From a worktree that the user made, `root` is not known yet: see `mainCheckout`. */
  repo: Repository;
  /** The git directory of the checkout that the folder is in. */
  gitDir: string;
  /** Set in a sandbox's worktree. */
  inside?: { name: string; subfolder: string };
}

/** In a sandbox's folders git is not asked, since it would open whatever repository the agent put there. */
function placeInSandbox(folder: string): Place | undefined {
  const state = unlessMissing(() => realpathSync(statePath()));
  const [place = '', name, part, ...rest] = state ? relative(state, folder).split(sep) : [];
  if (!name || !['sandboxes', 'trash', 'repositories'].includes(place)) return undefined;
  const { record, error } = storedIn(statePath(place, name));
  if (!record) throw error ?? new SandboxError('NOT_A_REPOSITORY', `${folder} is a folder that sandboxes write.`, HINT);
  // A shell that was in the worktree during `rm` has gone to the trash with it.
  if (place === 'trash') return { repo: record.repo, gitDir: record.repo.commonDir };
  const inside = part === 'workspace' ? { name: record.name, subfolder: rest.join('/') } : undefined;
  return { repo: record.repo, gitDir: worktreeGit(record).gitDir, inside };
}

/** At the top of an ordinary checkout, a running sandbox's record has git's answer. Asking takes a sixth of an `exec`. */
function placeOnRecord(folder: string, branch?: string): Place | undefined {
  const gitDir = join(folder, '.git');
  const anyName = (): string | undefined =>
    namesIn(statePath('sandboxes')).find((name) => name.startsWith(`${projectSlug(gitDir)}-`));
  const name = branch ? sandboxName(gitDir, branch) : anyName();
  const record = name ? storedIn(sandboxFolder(name)).record : undefined;
  const fits = record?.state === 'running' && record.repo.root === folder && record.repo.commonDir === gitDir;
  // Git alone decides whether to trust a repository that is somebody else's.
  const isOwn = (path: string): boolean => existsSync(path) && statSync(path).uid === hostUser().uid;
  return fits && [folder, gitDir, join(gitDir, 'HEAD')].every(isOwn) ? { repo: record.repo, gitDir } : undefined;
}

/** The repository that a folder belongs to. `branch` names a sandbox that is likely to run there. */
export async function locate(path: string, branch?: string): Promise<Place> {
  const folder = unlessMissing(() => realpathSync(path));
  if (!folder) throw new SandboxError('NOT_A_REPOSITORY', `The folder ${path} does not exist.`, HINT);
  const known = placeInSandbox(folder) ?? placeOnRecord(folder, branch);
  if (known) return known;
  // The last question fails where there is no checkout, after the first two are answered.
  const args = [
    '-C',
    folder,
    'rev-parse',
    '--path-format=absolute',
    '--git-common-dir',
    '--git-dir',
    '--show-toplevel',
  ];
  const { stdout, stderr } = await run('git', args, { env: gitEnv(), allowFailure: true });
  const [commonDir, gitDir, top, ...more] = records(stdout);
  if (folder.includes('\n') || (more.length > 0 && !commonDir?.startsWith('--'))) {
    throw new SandboxError(
      'UNSUPPORTED_PATH',
      `The path of ${folder} or of its git directory has a line break.`,
      'Rename that folder.',
    );
  }
  if (commonDir?.startsWith('--'))
    throw new SandboxError('GIT_TOO_OLD', 'This git is too old.', 'Install git 2.34 or newer.');
  if (!commonDir || !gitDir) {
    const cause = /not a git repository \(or any/.test(stderr)
      ? `${folder} is not in a git repository.`
      : stderr.trim();
    throw new SandboxError('NOT_A_REPOSITORY', cause, HINT);
  }
  return { repo: { commonDir: realpathSync(commonDir), root: gitDir === commonDir ? top : undefined }, gitDir };
}

/** The repository with its main checkout, which holds the settings and the tasks. */
export async function mainCheckout({ repo }: Place): Promise<Repository> {
  if (repo.root) return repo;
  const git = (...args: string[]): Promise<{ stdout: string }> =>
    run('git', ['-C', repo.commonDir, ...args], { env: gitEnv(), allowFailure: true });
  // A submodule's git directory names its checkout; any other's is the first in the list.
  const [top, list] = await Promise.all([
    git('rev-parse', '--show-toplevel'),
    git('--git-dir=.', 'worktree', 'list', '--porcelain'),
  ]);
  const [first = '', kind] = records(list.stdout);
  const root = records(top.stdout)[0] || (kind === 'bare' ? undefined : first.slice('worktree '.length));
  // With --separate-git-dir git does not know the checkout, but a sandbox that was made from it does.
  return {
    ...repo,
    root: root === repo.commonDir ? listRecords(repo).find((each) => each.repo.root)?.repo.root : root,
  };
}

/** Whose settings apply in a folder: the repository that it is in, or else the folder itself. */
export async function settingsPlace(folder: string): Promise<Repository> {
  // The top of an ordinary checkout is not worth a process.
  const gitDir = join(folder, '.git');
  const ordinary = existsSync(join(gitDir, 'HEAD')) && !existsSync(join(gitDir, 'commondir'));
  if (ordinary && !placeInSandbox(folder)) return { root: folder, commonDir: realpathSync(gitDir) };
  try {
    return await mainCheckout(await locate(folder));
  } catch (error) {
    if (!['NOT_A_REPOSITORY', 'COMMAND_MISSING', 'UNSUPPORTED_PATH'].includes(codeOf(error) ?? '')) throw error;
    return { root: folder, commonDir: folder };
  }
}
