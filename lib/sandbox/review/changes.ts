import type { Git } from '../shared/git.ts';
import type { RunOptions } from '../shared/run.ts';
import { NO_INDEX } from './inert.ts';

const STATUSES = { A: 'added', D: 'deleted', M: 'modified', R: 'renamed', T: 'type-changed' } as const;

export interface Change {
  path: string;
  /** Where a renamed file was. */
  oldPath?: string;
  status: (typeof STATUSES)[keyof typeof STATUSES];
  mode: string;
  oldMode: string;
  oid: string;
  oldOid: string;
  additions: number;
  deletions: number;
  binary: boolean;
}

/** No setting may hide a change, or hand it to a program. */
export const DIFF_TREE = ['diff-tree', '-r', '--no-ext-diff', '--no-textconv', '--ignore-submodules=none'];

/** Reads the output of `--raw -z`, and of `--numstat` after it if that is there. */
export function parseChanges(output: string): Change[] {
  const fields = output.split('\0');
  const changes: Change[] = [];
  let at = 0;
  const next = (): string => fields[at++] ?? '';
  while (fields[at]?.startsWith(':')) {
    const [oldMode = '', mode = '', oldOid = '', oid = '', letters = ''] = next().slice(1).split(' ');
    const status = STATUSES[letters[0] as keyof typeof STATUSES];
    const paths = status === 'renamed' ? { oldPath: next(), path: next() } : { path: next() };
    changes.push({ ...paths, status, mode, oldMode, oid, oldOid, additions: 0, deletions: 0, binary: false });
  }
  for (const change of changes) {
    const [added, deleted] = next().split('\t');
    Object.assign(change, { additions: Number(added) || 0, deletions: Number(deleted) || 0, binary: added === '-' });
    if (change.status === 'renamed') at += 2;
  }
  return changes;
}

/** What differs between two trees. `counted` finds renames and counts lines, which reads the files. */
export async function listChanges(
  git: Git,
  from: string,
  to: string,
  { counted, paths = [], ...options }: RunOptions & { counted?: boolean; paths?: string[] } = {},
): Promise<Change[]> {
  const args = ['--literal-pathspecs', ...DIFF_TREE, '-z', '--raw', ...(counted ? ['-M', '--numstat'] : [])];
  const env = { ...NO_INDEX, ...options.env };
  return parseChanges((await git.run([...args, from, to, '--', ...paths], { ...options, env })).stdout);
}
