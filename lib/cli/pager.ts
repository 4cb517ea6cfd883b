import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isatty } from 'node:tty';
import type { Repository } from '../sandbox/records/record.ts';
import { Git } from '../sandbox/shared/git.ts';

/** The pager that `git diff` would use in the main checkout. */
async function pagerOf({ commonDir }: Repository): Promise<string> {
  const git = new Git(commonDir);
  const own = await git.text(['config', '--default=true', 'pager.diff']);
  if (/^(false|no|off|0)$/i.test(own)) return '';
  if (process.env.GIT_PAGER === undefined && !/^(true|yes|on|1|)$/i.test(own)) return own;
  return git.text(['var', 'GIT_PAGER'], { allowFailure: true });
}

/** Shows text in the user's pager where stdout is a terminal. It never starts in a sandbox's worktree. */
export async function page(text: string, repo: Repository, { wanted = true } = {}): Promise<void> {
  const pager = wanted && isatty(1) ? await pagerOf(repo) : '';
  if (pager) {
    const env = { LESS: 'FRX', LV: '-c', ...process.env };
    const child = spawn(pager, {
      shell: true,
      cwd: repo.root ?? repo.commonDir,
      env,
      stdio: ['pipe', 'inherit', 'inherit'],
    });
    // Ctrl-C is the pager's, and it may quit before the end.
    process.on('SIGINT', () => {});
    child.stdin.on('error', () => {}).end(text);
    const [exitCode] = await once(child, 'close');
    if (exitCode !== 127) return;
  }
  process.stdout.write(text);
}
