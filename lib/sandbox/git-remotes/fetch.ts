import * as v from 'valibot';
import { OBJECT_ID } from '../shared/git.ts';
import type { RunResult } from '../shared/run.ts';
import { records } from '../shared/text.ts';
import type { Access } from './access.ts';
import { remoteFailure, remoteGit } from './remote-git.ts';
import type { Remote } from './remote-list.ts';

/** One ref or object of a remote. With no colon or star in it, it cannot name a place on the host to write to. */
export const wantedSchema = v.union([
  v.literal('HEAD'),
  v.pipe(v.string(), v.regex(OBJECT_ID)),
  v.pipe(v.string(), v.maxLength(1024), v.regex(/^refs\/[^\0- :*^~?[\\\x7f]+$/)),
]);

/** A remote's refs, as a remote helper lists them. */
export async function listRefs(access: Access, remote: Remote): Promise<string[]> {
  const result = await remoteGit(access, ['ls-remote', '--symref', '--', remote.name]);
  if (result.exitCode !== 0) throw remoteFailure(`ls-remote ${remote.name}`, result);
  const lines = records(result.stdout).map((line) => line.replace(/^ref: /, '@').replace('\t', ' '));
  // A symbolic ref is printed twice: by its target, then by its value.
  return lines.filter((_, index) => !lines[index - 1]?.startsWith('@'));
}

/** Whether a fetch is a partial clone's, for objects that it lacks. */
export function isLazy({ promisor }: Remote, wanted: string[]): boolean {
  return promisor && wanted.every((name) => OBJECT_ID.test(name));
}

/** Brings refs or objects into the host's store. Only remote-tracking refs move. */
export async function fetchWanted(access: Access, remote: Remote, wanted: string[]): Promise<void> {
  // Asked as a partial clone asks for what it lacks: telling the remote what we have would hide these objects.
  const lazy = isLazy(remote, wanted);
  const args = [
    ...(lazy ? ['-c', 'fetch.negotiationAlgorithm=noop'] : []),
    ...[
      '-c',
      'core.logAllRefUpdates=true',
      'fetch',
      '--quiet',
      '--stdin',
      '--no-tags',
      '--no-prune',
      '--no-write-fetch-head',
    ],
    '--no-recurse-submodules',
    ...remote.tracking.map((refspec) => `--refmap=${refspec}`),
    ...(lazy ? ['--filter=blob:none'] : []),
    ...['--', remote.name],
  ];
  const fetch = (): Promise<RunResult> => remoteGit(access, args, { input: `${wanted.join('\n')}\n` });
  let result = await fetch();
  // Another sandbox, or the user, was moving the same refs.
  if (result.exitCode !== 0 && /cannot lock ref|incorrect old value/.test(result.stderr)) result = await fetch();
  if (result.exitCode !== 0) throw remoteFailure(`fetch ${remote.name}`, result);
}

/** Those of the objects that are known to be the remote's. A fetch also succeeds for one that only the host has. */
export async function fromRemote(access: Access, remote: Remote, ids: string[], lazy: boolean): Promise<string[]> {
  const firstWords = (lines: string[]): Set<string | undefined> => new Set(lines.map((line) => line.split(' ')[0]));
  if (!lazy) {
    const listed = firstWords(await listRefs(access, remote));
    return ids.filter((id) => listed.has(id));
  }
  const args = ['rev-list', '--objects', '--exclude-promisor-objects', '--stdin'];
  const { stdout } = await remoteGit(access, args, { input: `${ids.join('\n')}\n`, allowFailure: false });
  const local = firstWords(records(stdout));
  return ids.filter((id) => !local.has(id));
}
