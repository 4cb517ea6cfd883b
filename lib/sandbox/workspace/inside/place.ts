import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { run } from '../../shared/run.ts';
import { records } from '../../shared/text.ts';

export interface Copied {
  path: string;
  mode: number;
  base64: string;
}

/** Writes files into the worktree. Gives those that this branch does not ignore, which an agent would commit. */
export async function place({ files, replace }: { files: Copied[]; replace: boolean }): Promise<string[]> {
  // Without the dot, git would read a leading colon as part of a pathspec.
  const input = files.map(({ path }) => `./${path}\0`).join('');
  const { stdout } = await run('git', ['check-ignore', '-z', '--stdin'], { input, allowFailure: true });
  const ignored = new Set(records(stdout, '\0').map((path) => path.slice(2)));
  for (const { path, mode, base64 } of files.filter((file) => ignored.has(file.path))) {
    if (!replace && lstatSync(path, { throwIfNoEntry: false })) continue;
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { force: true });
    writeFileSync(path, Buffer.from(base64, 'base64'), { mode, flag: 'wx' });
  }
  return files.map(({ path }) => path).filter((path) => !ignored.has(path));
}
