import { posix } from 'node:path';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import type { SandboxRecord } from '../records/record.ts';
import { GITLINK_MODE } from '../shared/git.ts';
import { isWithin } from '../shared/host-paths.ts';
import type { RunOptions } from '../shared/run.ts';
import { callerOf, ownHooks } from './callers.ts';
import type { Change } from './changes.ts';
import { foldPath, pathsInGitConfig, reasonForName, reasonForPackage } from './flag-rules.ts';
import { storeGit } from './inert.ts';
import { readBlobs, surveyOf } from './survey.ts';
import { follow, SYMLINK_MODE, symlinksAfter } from './symlinks.ts';

/** A change that the host or CI would act on without being asked to. */
export interface Flag {
  path: string;
  reason: string;
}

/** Flags the changes that lead from a commit to a tree. */
export async function flagChanges(
  record: SandboxRecord,
  config: GitConfigEntry[],
  from: string,
  changes: Change[],
  options: RunOptions = {},
): Promise<Flag[]> {
  if (changes.length === 0) return [];
  const survey = await surveyOf(record, from);
  // All of them, since an old link can lead to a new file.
  const symlinks = symlinksAfter(survey.links, changes);
  const { repo } = record;
  const isPackage = ({ path, status }: Change): boolean =>
    status !== 'deleted' && posix.basename(foldPath(path)) === 'package.json';
  const packages = changes
    .filter(isPackage)
    .flatMap(({ oid, oldOid, oldMode }) => (Number(oldMode) ? [oid, oldOid] : oid));
  const blobs = await readBlobs(storeGit(repo), [...packages, ...symlinks.values()], options);
  const textOf = (oid: string | undefined): string => blobs.get(oid ?? '') ?? '';
  const links = new Map([...symlinks].map(([path, oid]) => [foldPath(path), textOf(oid)]));
  const followed = [...symlinks].map(([path, oid]) => ({
    path,
    // Not by its own name, which a link that differs only in letter case would share.
    ...follow(textOf(oid).startsWith('/') ? '..' : `${posix.dirname(path)}/${textOf(oid)}`, links),
  }));
  const escaping = followed.filter(({ target }) => target === undefined);

  const { dockerfile } = record.config.image;
  const hooks = ownHooks(repo);
  const called = new Map([...survey.called, ...hooks.called]);
  const watched: [string, string][] = [
    ...hooks.linked.map((path): [string, string] => [path, 'git hooks, through a link in .git']),
    ...pathsInGitConfig(config, repo.root).map((path): [string, string] => [path, 'named by your git settings']),
    ...(dockerfile
      ? [
          [posix.relative(repo.root ?? '/', posix.resolve(repo.root ?? '/', dockerfile)), 'sandbox settings'] as [
            string,
            string,
          ],
        ]
      : []),
  ];
  const byName = (path: string): string | undefined =>
    reasonForName(path) ?? watched.find(([place]) => isWithin(foldPath(path), foldPath(place)))?.[1];
  const aliases = followed.flatMap(({ path, target, through }) => {
    const reason = byName(path) ?? (posix.basename(foldPath(path)) === 'package.json' ? 'package scripts' : undefined);
    return reason && target
      ? [{ reason: `${reason}, through the link ${path}`, target: foldPath(target), through }]
      : [];
  });

  const reasonFor = (change: Change): string | undefined => {
    const { path, oldPath, mode, oid, oldOid, status } = change;
    const folded = foldPath(path);
    if (mode === SYMLINK_MODE && escaping.some((link) => link.path === path))
      return `symlink that leaves the worktree, to ${textOf(oid).slice(0, 200)}`;
    const redirected = escaping.find(({ through }) => through.includes(folded));
    if (redirected) return `takes the symlink ${redirected.path} out of the worktree`;
    if (mode === GITLINK_MODE) return 'submodule, whose own changes are not shown';
    const before = oldPath && byName(oldPath);
    const caller = status !== 'deleted' && callerOf(called, path, mode);
    return (
      byName(path) ??
      (caller ? `script that ${caller} names` : undefined) ??
      aliases.find(({ target, through }) => isWithin(folded, target) || through.includes(folded))?.reason ??
      (before ? `${before}, renamed from ${oldPath}` : undefined) ??
      (isPackage(change) ? reasonForPackage(status === 'modified' ? textOf(oldOid) : '{}', textOf(oid)) : undefined)
    );
  };
  return changes.flatMap((change) => {
    const reason = reasonFor(change);
    return reason ? [{ path: change.path, reason: change.status === 'deleted' ? `${reason} (deleted)` : reason }] : [];
  });
}
