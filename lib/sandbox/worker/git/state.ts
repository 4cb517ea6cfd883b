import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { unlessMissing } from '../../shared/errors.ts';
import type { Git } from '../../shared/git.ts';
import { STAGED_PREFIX, type UnitState } from '../../shared/git-protocol.ts';
import { records } from '../../shared/text.ts';
import { checkouts, readHead, readMirror } from './mirror.ts';

/** Older entries were reported by earlier syncs. */
const REFLOG_ENTRIES = 1000;

function reflog(git: Git, ref: string, checkout = ''): string[] {
  const text = unlessMissing(() => readFileSync(join(git.gitDir, checkout, 'logs', ref), 'latin1')) ?? '';
  const oids = records(text)
    .slice(-REFLOG_ENTRIES)
    .map((line) => line.split(' ', 2)[1] ?? '');
  return oids.filter((oid) => /^[0-9a-f]{40,}$/.test(oid) && /[^0]/.test(oid));
}

/** The fewest commits that keep `candidates` alive, given that `kept` are. */
async function looseTips(git: Git, candidates: string[], kept: Set<string>): Promise<string[]> {
  const unknown = [...new Set(candidates)].filter((oid) => !kept.has(oid));
  if (unknown.length === 0) return [];
  const input = `${[...unknown, ...[...kept].map((oid) => `^${oid}`)].join('\n')}\n`;
  const output = await git.text(['rev-list', '--ignore-missing', '--parents', '--stdin'], { input });
  const commits = records(output).map((line) => line.split(' '));
  const parents = new Set(commits.flatMap((commit) => commit.slice(1)));
  return commits.map(([oid = '']) => oid).filter((oid) => !parents.has(oid));
}

function lfsFiles(git: Git): string[] {
  const paths = unlessMissing(() => readdirSync(join(git.gitDir, 'lfs/objects'), { recursive: true })) ?? [];
  return paths.map((path) => basename(String(path))).filter((name) => /^[0-9a-f]{64}$/.test(name));
}

export async function readUnitState(git: Git, ownRef: string): Promise<UnitState> {
  const mirror = readMirror(git);
  const all = await git.refs('refs/heads', 'refs/tags', 'refs/notes', STAGED_PREFIX);
  const head = readHead(git);
  const detached = !head.startsWith('refs/');
  const made = Object.keys(all)
    .filter((ref) => mirror.refs[ref] !== all[ref] || ref === ownRef)
    .map((ref) => [ref, all[ref] as string] as const);
  const staged = made.filter(([ref]) => ref.startsWith(STAGED_PREFIX)).map(([, oid]) => oid);
  const own = made.filter(([ref]) => !ref.startsWith(STAGED_PREFIX));
  const stashes = reflog(git, 'refs/stash');
  // The host's other branches are not counted as keeping anything: the host may delete them.
  const kept = new Set([...own.map(([, oid]) => oid), ...stashes]);
  const visited = [
    ...(detached ? [head] : []),
    ...checkouts(git).flatMap((folder) => reflog(git, 'HEAD', folder)),
    ...reflog(git, ownRef),
  ];
  return {
    head: detached ? null : head,
    operation: git.operation() ?? null,
    refs: Object.fromEntries(own),
    stashes,
    loose: await looseTips(git, visited, kept),
    staged,
    lfs: lfsFiles(git),
    mirrorId: mirror.id,
  };
}
