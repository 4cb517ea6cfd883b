import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Mount } from '../backends/types.ts';
import { shortHash } from '../records/names.ts';
import { foldersOf, type Repository, type SandboxRecord } from '../records/record.ts';
import { writeAtomic } from '../shared/atomic-write.ts';
import { unlessMissing } from '../shared/errors.ts';
import type { Unit } from '../shared/git-protocol.ts';
import { INSIDE } from '../shared/layout.ts';
import { records } from '../shared/text.ts';
import { makePrivateFolder } from '../state/home.ts';
import { copiedStore } from './copied-store.ts';

// A git directory inside borrows from one store in the control folder. That store is empty, and its own list of
// alternates, which the host writes at each start, names the read-only mounts of the host's objects.

const storeFolder = (unit: Unit): string => `stores/${shortHash(unit)}`;

/** The alternate of a git directory inside. LFS looks for files beside it. */
export function borrowedStore(unit: Unit): string {
  return `${INSIDE.control}/${storeFolder(unit)}/objects`;
}

/** The project and each submodule that the host has fetched. */
export function hostUnits({ commonDir }: Repository): Unit[] {
  const below = (path: string): Unit[] =>
    (unlessMissing(() => readdirSync(join(commonDir, path), { withFileTypes: true })) ?? [])
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => `${path}/${name}`)
      .flatMap((unit) =>
        ['HEAD', 'objects'].every((name) => existsSync(join(commonDir, unit, name)))
          ? [unit, ...below(`${unit}/modules`)]
          : below(unit),
      );
  return ['', ...below('modules')];
}

/** A store, and those that it borrows from in turn. */
function chainOf(store: string): string[] {
  const chain = new Set([realpathSync(store)]);
  for (const link of chain) {
    const listed = records(unlessMissing(() => readFileSync(join(link, 'info/alternates'), 'utf8')) ?? '');
    for (const path of listed.filter((line) => !line.startsWith('#')).map((line) => resolve(link, line))) {
      if (existsSync(path)) chain.add(realpathSync(path));
    }
  }
  return [...chain];
}

/** Writes the stores' lists, and gives the mounts that they name. */
export function mountStores(record: SandboxRecord, control: string = foldersOf(record).control): Mount[] {
  const empty = join(control, 'stores/no-alternates');
  return hostUnits(record.repo).flatMap((unit) => {
    const gitDir = join(record.repo.commonDir, unit);
    const copied = record.copiedUnits.includes(unit);
    // The copy is filled while the sandbox starts, and its folder must be there to be mounted.
    const sources = copied ? [makePrivateFolder(copiedStore(record.repo, unit))] : chainOf(join(gitDir, 'objects'));
    const stores = sources.map((source, at) => ({
      source,
      target: `${INSIDE.objects}/${shortHash(unit)}-${at}`,
      readOnly: true,
      ours: copied,
    }));
    const folder = join(control, storeFolder(unit));
    mkdirSync(join(folder, 'objects/info'), { recursive: true });
    writeAtomic(join(folder, 'objects/info/alternates'), stores.map(({ target }) => `${target}\n`).join(''));

    // A chained store's own list names paths of the host.
    const masks = stores
      .filter(({ source }) => existsSync(join(source, 'info/alternates')))
      .map(({ target }) => ({ source: empty, target: `${target}/info/alternates`, readOnly: true, ours: true }));
    if (masks.length > 0) writeAtomic(empty, '');
    const lfs = join(gitDir, 'lfs/objects');
    if (!existsSync(lfs) || copied) return [...stores, ...masks];
    mkdirSync(join(folder, 'lfs/objects'), { recursive: true });
    return [
      ...stores,
      ...masks,
      { source: lfs, target: `${INSIDE.control}/${storeFolder(unit)}/lfs/objects`, readOnly: true, ours: false },
    ];
  });
}
