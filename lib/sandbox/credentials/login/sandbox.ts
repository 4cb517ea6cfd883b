import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentDefinition } from '../../agents/definition.ts';
import { create } from '../../lifecycle/create.ts';
import { deleteFolder } from '../../lifecycle/delete-folder.ts';
import { rollBack } from '../../lifecycle/roll-back.ts';
import type { Operation } from '../../progress.ts';
import { repositoryFolder, type SandboxRecord } from '../../records/record.ts';
import { listRecords } from '../../records/store.ts';
import { BOOKKEEPER, Git } from '../../shared/git.ts';
import { run } from '../../shared/run.ts';
import { makePrivateFolder, statePath } from '../../state/home.ts';
import { withLock } from '../../state/lock.ts';

/** Removes the login's sandbox with nothing kept for `restore`, and any that a killed login left. */
async function clear(repo: string): Promise<void> {
  for (const record of listRecords().filter((one) => one.repo.root === repo)) {
    await rollBack(record);
    await deleteFolder(repositoryFolder(record.repo));
  }
}

/**
 * Runs `work` in a new sandbox of an empty repository. An agent has never run in it, so nothing there is waiting for
 * the tokens.
 */
export function withLoginSandbox<T>(
  agent: AgentDefinition,
  operation: Operation,
  work: (record: SandboxRecord) => Promise<T>,
): Promise<T> {
  async function locked(): Promise<T> {
    const repo = realpathSync(makePrivateFolder(statePath('login')));
    try {
      await clear(repo);
      await run('git', ['init', '--quiet', '--template=', repo]);
      const git = new Git(join(repo, '.git'));
      const tree = await git.text(['mktree'], { input: '' });
      const base = await git.text(['commit-tree', '--no-gpg-sign', '-m', 'Nothing', tree], { env: BOOKKEEPER });
      await git.text(['update-ref', 'HEAD', base]);
      const network = { mode: 'allowlist' as const, allow: agent.login?.hosts };
      // The user's own setup commands are for projects.
      const workspace = { setup: [], after_setup: [] };
      const config = { tools: [agent.name], runtimes: [], network, workspace, git: { sign: 'off' as const } };
      return await work((await create({ ...operation, repo, branch: `login-${agent.name}`, config })).record);
    } finally {
      await clear(repo);
      await deleteFolder(repo);
    }
  }
  return withLock('login', locked, operation);
}
