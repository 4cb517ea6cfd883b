import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentDefinition } from '../../agents/definition.ts';
import { candidates, chooseEngine, tryEngine } from '../../backends/choose.ts';
import type { BackendName } from '../../backends/types.ts';
import { loadConfig } from '../../config/load.ts';
import { create } from '../../lifecycle/create.ts';
import { rollBack } from '../../lifecycle/roll-back.ts';
import type { Operation } from '../../progress.ts';
import { repositoryFolder, type SandboxRecord } from '../../records/record.ts';
import { listRecords } from '../../records/store.ts';
import { SandboxError } from '../../shared/errors.ts';
import { BOOKKEEPER, Git } from '../../shared/git.ts';
import { run } from '../../shared/run.ts';
import { deleteFolder } from '../../state/delete-folder.ts';
import { makePrivateFolder, statePath } from '../../state/home.ts';
import { withLock } from '../../state/lock.ts';

/** Removes the login's sandbox with nothing kept for `restore`, and any that a killed login left. */
async function clear(repo: string): Promise<void> {
  for (const record of listRecords().filter((one) => one.repo.root === repo)) {
    await rollBack(record);
    await deleteFolder(repositoryFolder(record.repo));
  }
}

/** A login's tokens must not pass through another machine, so a remote engine gives way to one on this. */
async function localBackend(repo: string, operation: Operation): Promise<BackendName> {
  const config = await loadConfig({ repoRoot: repo, commonDir: join(repo, '.git') });
  const usual = await chooseEngine(config, operation);
  if (!usual.remote) return usual.backend;
  for (const backend of candidates({ ...config, backend: 'auto' })) {
    const found = await tryEngine(backend, config, operation);
    if (!(found instanceof SandboxError) && !found.remote) return backend;
  }
  const message = 'Signing in needs an engine on this machine, so that the tokens never leave it.';
  throw new SandboxError('REMOTE_UNSUPPORTED', message, 'Install Podman or bubblewrap, or use an API key.');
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
      const backend = await localBackend(repo, operation);
      const config = { backend, tools: [agent.name], runtimes: [], network, workspace, git: { sign: 'off' as const } };
      return await work((await create({ ...operation, repo, branch: `login-${agent.name}`, config })).record);
    } finally {
      await clear(repo);
      await deleteFolder(repo);
    }
  }
  return withLock('login', locked, operation);
}
