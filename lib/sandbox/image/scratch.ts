import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder, statePath } from '../state/home.ts';

/** Lends `work` a folder for a build's files. `prune` knows by its name one that a killed command left. */
export async function withBuildFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(makePrivateFolder(statePath('cache')), 'build-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
