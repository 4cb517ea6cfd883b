import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { mountedInstalls } from '../agents/installed.ts';
import { sweepSharedInstalls } from '../agents/shared-install.ts';
import { tryEngine } from '../backends/choose.ts';
import { backendOf } from '../backends/index.ts';
import type { Engine } from '../backends/types.ts';
import { loadConfig } from '../config/load.ts';
import { folderRecords } from '../folders/record.ts';
import { pruneImages } from '../image/prune.ts';
import { ownerLabel, SANDBOX_LABEL } from '../lifecycle/plan.ts';
import { type BaseRecord, engineKey, instanceOf } from '../records/record.ts';
import { listRecords, scanRecords } from '../records/store.ts';
import { pruneVolumes } from '../remote/prune.ts';
import { serviceInstances } from '../services/names.ts';
import { pruneServiceData } from '../services/prune.ts';
import { SandboxError } from '../shared/errors.ts';
import { spareFolders, spareIn } from '../spare/spare.ts';
import { statePath } from '../state/home.ts';
import type { Pass } from './pass.ts';

/** The engines that work now, of those that this state folder has ever used. A sandbox on one may have no record. */
async function workingEngines({ options }: Pass): Promise<Engine[]> {
  const config = await loadConfig({ repoRoot: undefined, commonDir: statePath() });
  const used = (['docker', 'podman', 'bubblewrap', 'kubernetes'] as const).filter(
    (backend) =>
      [statePath('probes', `${backend}.json`), statePath(backend)].some(existsSync) || backend === config.backend,
  );
  const found = await Promise.all(used.map((backend) => tryEngine(backend, config, options)));
  return found.filter((engine): engine is Engine => !(engine instanceof SandboxError));
}

async function pruneInstances(pass: Pass, engine: Engine): Promise<void> {
  const backend = backendOf(engine);
  // Instances first: a record is written before its instance is made, so one that is being created is never missed.
  const names = await backend.labelled(engine, ...ownerLabel(engine));
  const known = new Set(spareFolders().map((folder) => spareIn(folder)?.plan.name));
  for (const { folder, record } of scanRecords('sandboxes')) {
    known.add(spareIn(folder)?.plan.name);
    if (record) for (const { name } of [instanceOf(record), ...serviceInstances(record)]) known.add(name);
    // An agent may be at work in a sandbox whose record cannot be read.
    else for (const name of await backend.labelled(engine, SANDBOX_LABEL, basename(folder))) known.add(name);
  }
  for (const record of folderRecords()) known.add(instanceOf(record).name);
  // A service's name starts with its sandbox's, and Podman removes a sandbox only after its services.
  for (const name of names.filter((one) => !known.has(one)).sort((a, b) => b.length - a.length)) {
    await pass.drop('instance', name, () => backend.remove(engine, { name, folder: statePath('sandboxes', name) }));
  }
}

async function pruneUnusedImages(pass: Pass, engine: Engine): Promise<void> {
  const wanted = [...listRecords(undefined, pass.remaining()), ...folderRecords()].flatMap(({ image }) => image ?? []);
  for (const { id, tag, bytes } of await pruneImages(engine, wanted, pass.options)) {
    pass.report.pruned.push({ kind: 'image', name: tag ?? id, bytes });
  }
}

/** `known` are the records from before anything was pruned, whose engines may be set nowhere else. */
export async function pruneEngines(pass: Pass, known: BaseRecord[]): Promise<void> {
  const engines = known.map(({ engine }) => engine);
  await pass.attempt(async () => engines.push(...(await workingEngines(pass))));
  for (const engine of new Map(engines.map((one) => [engineKey(one), one])).values()) {
    await pass.attempt(async () => {
      await pruneInstances(pass, engine);
      if (!backendOf(engine).usesImages) return;
      if (engine.remote) await pruneVolumes(pass, engine);
      else await pruneServiceData(pass, engine);
      if (!backendOf(engine).image) await pruneUnusedImages(pass, engine);
    });
  }
  const drop = (path: string, remove: () => void): Promise<void> => pass.drop('agent-install', path, remove, path);
  await pass.attempt(() => sweepSharedInstalls(mountedInstalls, pass.options, drop));
}
