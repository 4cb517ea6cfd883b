import { spawn } from 'node:child_process';
import { backendOf } from '../backends/index.ts';
import { packageFile } from '../package-files.ts';
import { type BaseRecord, instanceOf, type SandboxRecord } from '../records/record.ts';
import { statePath } from '../state/home.ts';
import type { Link } from './link.ts';

/** Stops a sandbox whose mounts have become unsafe, with no time for it to act. */
export async function stopAtOnce(link: Link<BaseRecord>): Promise<void> {
  await backendOf(link.record.engine).stop(link.record.engine, instanceOf(link.record));
  await link.close();
}

/** Has a client of our own start it, since lifecycle runs in clients. */
export function startAgain(link: Link<BaseRecord>, { branch, worktree }: SandboxRecord): void {
  const args = [packageFile('bin/ai.js'), 'sandbox', 'start', '--', branch];
  const env = { ...link.hostEnv, AGENT_INFRA_HOME: statePath() };
  spawn(process.execPath, args, { cwd: worktree, env, stdio: ['ignore', 'ignore', 'inherit'] }).on(
    'error',
    console.error,
  );
}
