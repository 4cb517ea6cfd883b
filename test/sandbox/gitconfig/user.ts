import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/** A user with an empty home and environment, and a repository at ~/corp/app. */
export function makeUser(...initOptions: string[]) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'ai-')));
  const repo = join(home, 'corp/app');
  const env: NodeJS.ProcessEnv = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' };
  const exec = (file: string, args: string[], input?: string | Buffer) =>
    execFileSync(file, args, { cwd: repo, env, input, encoding: 'utf8', stdio: 'pipe' });
  const git = (...args: string[]) => exec('git', args).trim();
  const write = (path: string, text: string, mode = 0o600) => {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text, { mode });
    return join(home, path);
  };
  mkdirSync(repo, { recursive: true });
  git('init', '-q', '-b', 'main', ...initOptions);
  const remove = () => rmSync(home, { recursive: true, force: true });
  return { home, repo, gitDir: join(repo, '.git'), env, exec, git, write, remove, [Symbol.dispose]: remove };
}
