import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { SandboxError } from '../shared/errors.ts';
import type { Git } from '../shared/git.ts';

const MAX_ENTRIES = 1_000_000;
const MAX_GIB = 32;
const MAX_LISTING = 256 * 1024 ** 2;

/**
 * Refuses a tree that is too much to compare or to write out. A small pack can hold one, since zeros compress and a
 * folder can be named many times. `ls-tree` is the one reader that does not hold the whole tree in memory.
 */
export async function checkExtent(git: Git, tree: string, signal: AbortSignal): Promise<void> {
  const excess = new AbortController();
  const refuse = (limit: string): void => {
    const message = `The sandbox has over ${limit} that git does not ignore, so none came over.`;
    excess.abort(
      new SandboxError('SYNC_REFUSED', message, 'Delete some in the sandbox, or move them out of /workspace.'),
    );
  };
  let [entries, listing, bytes] = [0, 0, 0];
  const output = new PassThrough();
  createInterface(output).on('line', (line) => {
    if (excess.signal.aborted) return;
    bytes += Number(/ (\d+)\t/.exec(line)?.[1] ?? 0);
    listing += line.length;
    if (++entries > MAX_ENTRIES) refuse(`${MAX_ENTRIES.toLocaleString('en')} files and folders`);
    else if (listing > MAX_LISTING) refuse('256 MiB of file names');
    else if (bytes > MAX_GIB * 1024 ** 3) refuse(`${MAX_GIB} GiB of files`);
  });
  await git.run(['ls-tree', '-r', '-t', '-l', tree], { output, signal: AbortSignal.any([signal, excess.signal]) });
}
