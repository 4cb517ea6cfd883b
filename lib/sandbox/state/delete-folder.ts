import { existsSync } from 'node:fs';
import { run } from '../shared/run.ts';

/** Deletes a tree that a sandbox wrote, with its read-only folders and paths too long for Node. No link is followed. */
export async function deleteFolder(path: string): Promise<void> {
  await run('rm', ['-rf', '--', path], { allowFailure: true });
  if (!existsSync(path)) return;
  await run('chmod', ['-R', 'u+rwX', path], { allowFailure: true });
  await run('rm', ['-rf', '--', path]);
}
