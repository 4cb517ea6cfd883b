import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { endFolderSandbox } from '../folders/end.ts';
import { folderNames, folderRecords, isOrphan } from '../folders/record.ts';
import { locate } from '../records/locate.ts';
import { sandboxFolder } from '../records/record.ts';
import { listRecords, scanRecords } from '../records/store.ts';
import { discardSpare } from '../spare/discard.ts';
import { spareFolders } from '../spare/spare.ts';
import { statePath } from '../state/home.ts';
import { makeRoom } from '../state/reserve.ts';
import { pruneSetupCache } from '../workspace/cache.ts';
import { pruneEngines } from './engines.ts';
import { pruneLocks, pruneTemporary } from './leftovers.ts';
import { Pass, type PruneOptions, type PruneReport } from './pass.ts';
import { pruneRepository, pruneRepositoryFolders } from './repositories.ts';
import { pruneInterrupted, pruneTrash } from './sandboxes.ts';

/** Clears what interrupted commands and removed sandboxes left. It touches only what is ours and holds no work. */
export async function prune(options: PruneOptions = {}): Promise<PruneReport> {
  const pass = new Pass(options);
  if (!existsSync(statePath())) return pass.report;
  makeRoom();
  const known = listRecords(undefined, [...scanRecords('sandboxes'), ...scanRecords('trash')]);
  const here = options.repo === undefined ? undefined : await locate(options.repo).catch(() => undefined);
  const repos = [...known, ...(here ? [here] : [])].map(({ repo }) => [repo.commonDir, repo] as const);

  await pruneLocks(pass);
  await pruneInterrupted(pass);
  const owned = folderRecords();
  for (const name of folderNames().filter(isOrphan)) {
    await pass.drop('ownerless', name, () => endFolderSandbox(name, options), sandboxFolder(name));
  }
  await pruneTrash(pass);
  for (const folder of spareFolders()) await pass.drop('spare', basename(folder), () => discardSpare(folder), folder);
  await pruneEngines(pass, [...known, ...owned]);
  for (const repo of new Map(repos).values()) await pass.attempt(() => pruneRepository(pass, repo));
  await pruneRepositoryFolders(pass);
  await pruneSetupCache(pass);
  await pruneTemporary(pass);
  return pass.report;
}
