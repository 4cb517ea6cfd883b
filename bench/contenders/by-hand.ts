import { join } from 'node:path';
import type { Field } from '../field.ts';
import type { Contender } from '../types.ts';

export async function addWorktree(field: Field, branch: string): Promise<{ path: string; remove(): Promise<unknown> }> {
  const path = join(field.world.root, 'worktrees', branch);
  await field.run('git', 'worktree', 'add', '--quiet', '-b', branch, path);
  return { path, remove: () => field.run('git', 'worktree', 'remove', path) };
}

export function removeContainer(field: Field, id: string): Promise<string> {
  // Without it, Podman waits ten seconds for `sleep` to end.
  return field.client('rm', '--force', ...(field.engine.backend === 'podman' ? ['--time=0'] : []), id);
}

/** The floor: a worktree and a container, with no checks and no protection. */
export const byHand: Contender = async (field, branch) => {
  const worktree = await addWorktree(field, branch);
  const id = await field.client(
    'run',
    '--detach',
    '--network=none',
    `--volume=${worktree.path}:/workspace`,
    field.image,
  );
  return {
    exec: (argv) => field.client('exec', id, ...argv),
    remove: () => removeContainer(field, id).then(worktree.remove),
  };
};
