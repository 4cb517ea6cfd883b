import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Streamed } from '../../channel/calls.ts';
import { type Git, NO_FETCH } from '../../shared/git.ts';
import { records } from '../../shared/text.ts';
import { readMirror } from './mirror.ts';

const FEW_COMMITS = 50;

export interface PackRequest {
  wants: string[];
  haves: string[];
  /** Takes the host to have its own refs. */
  trustMirror: boolean;
}

/**
 * The commits that `wants` build on, where they are a few commits that were made here on top of `haves`. The host's
 * refs, which may be thousands, then have no bearing on the pack.
 */
async function baseOfNewCommits(git: Git, { wants, haves }: PackRequest): Promise<string[] | undefined> {
  const input = [...wants, ...haves.map((oid) => `^${oid}`), ''].join('\n');
  const args = ['rev-list', '--ignore-missing', '--parents', `--max-count=${FEW_COMMITS}`, '--stdin'];
  const rows = records(await git.text(args, { input, env: NO_FETCH })).map((line) => line.split(' '));
  const commits = rows.map(([oid = '']) => oid);
  const isOwn = (oid: string): boolean => existsSync(join(git.gitDir, 'objects', oid.slice(0, 2), oid.slice(2)));
  const isAll = commits.length < FEW_COMMITS && wants.every((oid) => commits.includes(oid));
  return isAll && commits.every(isOwn) ? rows.flat().filter((oid) => !commits.includes(oid)) : undefined;
}

/** A pack of what `wants` reach and the host lacks. Its result says whether it builds on `haves` alone. */
export async function pack(git: Git, request: PackRequest): Promise<Streamed> {
  const { wants, haves, trustMirror } = request;
  const base = trustMirror ? await baseOfNewCommits(git, request) : undefined;
  const known =
    base ?? (await git.existing([...new Set([...haves, ...(trustMirror ? Object.values(readMirror(git).refs) : [])])]));
  const input = [...wants, ...known.map((oid) => `^${oid}`), ''].join('\n');
  const args = ['pack-objects', '--quiet', '--revs', '--stdout', '--delta-base-offset', '--missing=allow-any'];
  return new Streamed((output) => git.run(args, { input, output }), { onHaves: base !== undefined });
}
