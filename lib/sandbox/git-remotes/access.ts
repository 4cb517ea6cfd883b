import type { Link } from '../broker/link.ts';
import { type GitConfigEntry, readHostGitConfig } from '../gitconfig/host-config.ts';
import type { Repository, SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';

/** The host's repository, with the settings and the environment that hold the user's credentials. */
export interface Access {
  repo: Repository;
  config: GitConfigEntry[];
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export async function accessFor({ record: { repo }, hostEnv: env }: Link, signal: AbortSignal): Promise<Access> {
  return { repo, env, signal, config: await readHostGitConfig(repo.commonDir, env) };
}

export function isOnline({ config }: SandboxRecord): boolean {
  return config.network.mode !== 'none';
}

export function requireOnline(record: SandboxRecord): void {
  if (isOnline(record)) return;
  const message = 'This sandbox has network.mode = "none", so it cannot reach remotes.';
  throw new SandboxError('REMOTE_OFF', message, 'Run `git fetch` on the host; what it fetches shows here.');
}

export function requirePush(record: SandboxRecord): void {
  requireOnline(record);
  if (record.config.git.push) return;
  const hint =
    'Its commits are on the host already, and can be pushed from there. ' +
    'To allow it here, the user sets git.push = true and restarts the sandbox.';
  throw new SandboxError('PUSH_OFF', 'This sandbox may not push.', hint);
}
