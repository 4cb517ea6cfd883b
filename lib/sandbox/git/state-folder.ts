import { existsSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TASKS_FOLDER } from '../records/find.ts';
import type { Repository } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { isWithin } from '../shared/host-paths.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';

/** A state folder may lie in the checkout, as when the home folder is a repository. `git add -A` must not take it. */
export function keepStateOutOfGit({ root, commonDir }: Repository): void {
  const state = realpathSync(makePrivateFolder(statePath()));
  const shared = [join(commonDir, 'objects'), ...(root ? [join(root, TASKS_FOLDER)] : [])];
  if (state === root || shared.some((folder) => isWithin(state, folder))) {
    const message = `The state folder cannot be ${state}, which git or the sandboxes would see.`;
    throw new SandboxError('UNSAFE_STATE_FOLDER', message, 'Set AGENT_INFRA_HOME to a folder of its own.');
  }
  const ignore = join(state, '.gitignore');
  if (root && state.startsWith(`${root}/`) && !existsSync(ignore)) writeFileSync(ignore, '*\n!/config.toml\n');
}
