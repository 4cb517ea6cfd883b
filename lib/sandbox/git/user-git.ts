import { type SimpleGit, simpleGit } from 'simple-git';

/** Git in a folder of the user's own, with the user's settings but no hook. Never for a sandbox's worktree. */
export function userGit(baseDir: string, timeoutMs?: number): SimpleGit {
  return simpleGit({
    baseDir,
    timeout: timeoutMs === undefined ? undefined : { block: timeoutMs },
    // These choose which settings git reads, and who commits.
    allowEnvironment: Object.keys(process.env).filter((name) => /^GIT_(CONFIG|AUTHOR|COMMITTER)_/.test(name)),
    config: ['core.hooksPath=/dev/null', 'core.fsmonitor=false'],
    allowConfig: ['core.hooksPath', 'core.fsmonitor'],
  });
}
