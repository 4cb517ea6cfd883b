import { SandboxError } from '../shared/errors.ts';
import { Git, LOCATORS } from '../shared/git.ts';
import type { RunOptions, RunResult } from '../shared/run.ts';
import { printable } from '../shared/text.ts';
import type { Access } from './access.ts';
import { withoutCredentials } from './remote-list.ts';

const TIMEOUT_MS = 15 * 60_000;
/** Traces print headers, a terminal prompt would reach the agent, and a skipped download would be no download. */
const UNWANTED = /^(GPG_TTY|GIT_(TRACE.*|.*_(VERBOSE|TRACE)|LFS_SKIP_.*))$/;

/** Runs git against a remote as the user would in the main checkout, but with no hook and no prompt. */
export function remoteGit({ repo, env, signal }: Access, args: string[], options: RunOptions = {}): Promise<RunResult> {
  const kept = Object.entries(env).filter(([name]) => !UNWANTED.test(name) && !LOCATORS.test(name));
  return new Git(repo.commonDir, repo.root).run(args, {
    env: { ...Object.fromEntries(kept), GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' },
    signal,
    group: true,
    timeoutMs: TIMEOUT_MS,
    allowFailure: true,
    ...options,
  });
}

/** What git said on the host, fit for the sandbox to see. */
export function forSandbox(stderr: string): string {
  return printable(withoutCredentials(stderr).replace(/\r\n?/g, '\n'), { multiline: true });
}

export function remoteFailure(action: string, { stderr }: RunResult): SandboxError {
  const hint = 'Check that it works on the host without asking for a password.';
  return new SandboxError('REMOTE_FAILED', `\`git ${action}\` failed on the host:\n${forSandbox(stderr).trim()}`, hint);
}
