import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { backendOf } from '../backends/index.ts';
import type { Mount, Plan } from '../backends/types.ts';
import { listenUnix } from '../channel/unix-socket.ts';
import { prepareMountPoints } from '../lifecycle/mount-points.ts';
import { SANDBOX_LABEL } from '../lifecycle/plan.ts';
import { packageFile } from '../package-files.ts';
import { type BaseRecord, foldersOf } from '../records/record.ts';
import { isWithin } from '../shared/host-paths.ts';
import { INSIDE } from '../shared/layout.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { writeStored } from '../state/store.ts';
import { discardSpare } from './discard.ts';
import { inodesOf, movedPlan, READY_FILE, SPARE_FILE, type Spare, spareKey } from './spare.ts';

const LIFE_MS = 15 * 60 * 1000;
const CONNECT_TIMEOUT_MS = 60_000;

export interface Running {
  spare: Spare;
  /** The worker waits on it, so it closes if the instance ends. */
  connection: Socket;
}

/** A sandbox's start, for the next spare to repeat. */
export interface Model {
  record: BaseRecord;
  plan: Plan;
  /** By mount, the content of those that are files in the control folder, which the host alone writes. */
  files: (Buffer | undefined)[];
}

export function modelOf(record: BaseRecord, plan: Plan): Model {
  const { control } = foldersOf(record);
  const read = ({ source }: Mount): Buffer | undefined =>
    isWithin(source, control) && statSync(source).isFile() ? readFileSync(source) : undefined;
  return { record, plan, files: plan.mounts.map(read) };
}

/** The plan's own mounts are empty folders, but for the model's files. */
function makeSources({ files }: Model, plan: Plan, control: string): void {
  for (const [at, { source }] of plan.mounts.entries()) {
    const file = files[at];
    if (isWithin(source, plan.folder)) makePrivateFolder(file ? dirname(source) : source);
    if (file) writeFileSync(source, file, { mode: 0o644 });
  }
  copyFileSync(packageFile('dist/worker.cjs'), join(control, basename(INSIDE.worker)));
  prepareMountPoints(plan.mounts.map((mount) => (mount.source === control ? { ...mount, readOnly: false } : mount)));
}

export async function makeSpare(model: Model): Promise<Running> {
  const { record } = model;
  const { repo, engine } = record;
  const id = randomBytes(4).toString('hex');
  const folder = statePath('spares', `${spareKey(record)}-${id}`);
  const names = { folder, name: `ai-${id}`, hostname: `sandbox-${id}`, labels: { [SANDBOX_LABEL]: id } };
  const plan = movedPlan(model.plan, names);
  const control = join(folder, basename(foldersOf(record).control));
  const spare: Spare = { repo, engine, plan, expiresAt: new Date(Date.now() + LIFE_MS).toISOString(), inodes: [] };
  const server = createServer();
  try {
    writeStored(join(folder, SPARE_FILE), spare);
    makeSources(model, plan, control);
    spare.inodes = inodesOf(plan);
    await listenUnix(server, join(control, basename(INSIDE.channelSocket)));
    const connecting = once(server, 'connection', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
    connecting.catch(() => {});
    await backendOf(engine).start(engine, plan, {});
    const [connection] = (await connecting) as [Socket];
    connection.on('error', () => {}).resume();
    // Before the folder can be taken, since closing deletes the socket's path.
    server.close();
    writeStored(join(folder, SPARE_FILE), spare);
    writeFileSync(join(folder, READY_FILE), '');
    return { spare, connection };
  } catch (error) {
    server.close();
    await discardSpare(folder);
    // `prune` may have taken the folder away while the engine was at work.
    await backendOf(engine).remove(engine, plan);
    throw error;
  }
}
