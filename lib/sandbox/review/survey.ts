import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import type { Git } from '../shared/git.ts';
import type { RunOptions } from '../shared/run.ts';
import { readCached, writeStored } from '../state/store.ts';
import { CALLERS, pathsCalledBy } from './callers.ts';
import { storeGit } from './inert.ts';
import { SYMLINK_MODE } from './symlinks.ts';

/** What flagging needs to know of the files that a branch has left alone. */
interface Survey {
  commit: string;
  /** Each symlink's path and blob. */
  links: [string, string][];
  /** Each folded path that a hook or the like names, and that hook. */
  called: [string, string][];
}

export async function readBlobs(git: Git, oids: string[], options: RunOptions = {}): Promise<Map<string, string>> {
  const blobs = new Map<string, string>();
  if (oids.length === 0) return blobs;
  const input = `${[...new Set(oids)].join('\n')}\n`;
  const { stdout } = await git.run(['cat-file', '--batch'], { ...options, input, encoding: 'latin1' });
  for (let at = 0; at < stdout.length; ) {
    const start = stdout.indexOf('\n', at) + 1;
    const [oid = '', , size] = stdout.slice(at, start - 1).split(' ');
    if (size) blobs.set(oid, Buffer.from(stdout.slice(start, start + Number(size)), 'latin1').toString());
    at = size ? start + Number(size) + 1 : start;
  }
  return blobs;
}

/** Listing a large tree takes as long as `git status`, and a sandbox's base seldom moves. */
export async function surveyOf({ name, repo }: SandboxRecord, commit: string): Promise<Survey> {
  const file = sandboxFolder(name, 'survey.json');
  const known = readCached<Survey>(file);
  if (known?.commit === commit) return known;
  const git = storeGit(repo);
  const { stdout } = await git.run(['ls-tree', '-r', '-z', '--full-tree', commit]);
  const listed = (mode: string, path: string): [string, string][] =>
    [...`\0${stdout}`.matchAll(new RegExp(`\0${mode} blob (\\w+)\t(${path})(?=\0)`, 'g'))].map(
      ([, oid = '', found = '']) => [found, oid],
    );
  const callers = listed('100\\d+', `([^\0]*/)?(${CALLERS})`);
  const texts = await readBlobs(
    git,
    callers.map(([, oid]) => oid),
  );
  const called = callers.flatMap(([caller, oid]) =>
    pathsCalledBy(caller, texts.get(oid) ?? '').map((path): [string, string] => [path, caller]),
  );
  const survey = { commit, links: listed(SYMLINK_MODE, '[^\0]*'), called: [...new Map(called)] };
  // Writing would make the folder of a sandbox that has just been removed.
  if (existsSync(dirname(file))) writeStored(file, survey);
  return survey;
}
