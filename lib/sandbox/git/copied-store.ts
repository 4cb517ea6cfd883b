import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shortHash } from '../records/names.ts';
import { type Repository, repositoryFolder } from '../records/record.ts';
import { Git } from '../shared/git.ts';
import { MIRRORED_PREFIXES, type Unit } from '../shared/git-protocol.ts';
import { records } from '../shared/text.ts';
import { makePrivateFolder } from '../state/home.ts';
import { withLock } from '../state/lock.ts';
import { readCached, writeStored } from '../state/store.ts';

// Where the host's store must not or cannot be mounted, the repository's sandboxes borrow from a copy that holds only
// what branches and tags reach. It only grows, and goes with the last of them.

export function copiedStore(repo: Repository, unit: Unit): string {
  return repositoryFolder(repo, 'history', shortHash(unit));
}

/** Adds to the copy what the host's refs, and `extra`, have gained. */
export function updateCopiedStore(repo: Repository, unit: Unit, extra: string[] = []): Promise<void> {
  const store = copiedStore(repo, unit);
  const git = new Git(join(repo.commonDir, unit));
  return withLock(`history-${shortHash(store)}`, async () => {
    const packs = makePrivateFolder(join(store, 'pack'));
    const had = new Set(readCached<{ tips: string[] }>(`${store}.json`)?.tips);
    const tips = [...new Set([...Object.values(await git.refs(...MIRRORED_PREFIXES)), ...extra])];
    const wants = tips.filter((oid) => !had.has(oid));
    if (wants.length === 0) return;
    const haves = await git.existing([...had]);
    const input = [...wants, ...haves.map((oid) => `^${oid}`), ''].join('\n');
    // The pack is made in the copy, which may be on another file system, and the host's store is only read.
    const env = {
      GIT_OBJECT_DIRECTORY: store,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(git.gitDir, 'objects')),
    };
    const args = [
      'pack-objects',
      '--quiet',
      '--revs',
      '--non-empty',
      '--delta-base-offset',
      '--missing=allow-any',
      join(packs, 'pack'),
    ];
    const written = records(await git.text(args, { input, env }));
    // In a partial clone, this mark tells git that what a pack refers to and lacks can be fetched.
    if (git.hasPromisorPacks()) {
      for (const hash of written) writeFileSync(join(packs, `pack-${hash}.promisor`), '');
    }
    writeStored(`${store}.json`, { tips });
  });
}
