import { existsSync, fstatSync, ftruncateSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Services, serve, serviceNamed } from '../channel/calls.ts';
import { listenUnix } from '../channel/unix-socket.ts';
import { reapOrphans, resumeFolderSandboxes } from '../folders/orphans.ts';
import { installedBuild } from '../package-files.ts';
import { listRecords } from '../records/store.ts';
import { discardOldSpares, hasSpares } from '../spare/pool.ts';
import { tryLock } from '../state/lock.ts';
import { livePid } from '../state/process-id.ts';
import { readCached } from '../state/store.ts';
import { brokerSocket } from './client.ts';
import { isHousekeeping, keepHouse } from './housekeeping.ts';
import { discardUnusedSpares, linkCount, openLink } from './links.ts';
import {
  type BrokerRecord,
  brokerRecordPath,
  dismissKeeper,
  ensureKeeper,
  expectSuccessor,
  inherit,
  writeBrokerRecord,
} from './memory.ts';
import { services } from './services.ts';

const IDLE_CHECK_MS = 2500;
const HAND_OVER_MS = 3000;

const MAX_LOG_BYTES = 1024 * 1024;

/** The log starts again when it is full, since a sandbox may be able to cause a fault at will. */
function logFault(error: unknown): void {
  try {
    if (fstatSync(2).size > MAX_LOG_BYTES) ftruncateSync(2);
    console.error(new Date().toISOString(), error);
  } catch {
    // A throw from here would end the broker.
  }
}

/** Takes on the sandboxes that are running, once the last broker's keeper has handed over their keys. */
async function takeOver(handedOver: Promise<void>): Promise<void> {
  const { keeperId } = readCached<BrokerRecord>(brokerRecordPath()) ?? {};
  writeBrokerRecord();
  if (keeperId && livePid(keeperId)) await Promise.race([handedOver, sleep(HAND_OVER_MS)]);
  const running = listRecords().filter(({ state }) => state === 'running');
  await Promise.allSettled(running.map(async ({ name }) => openLink(name, { running: true })));
  await resumeFolderSandboxes();
  if (running.length > 0) ensureKeeper();
}

function wasUpgraded(build: string): boolean {
  try {
    return installedBuild().id !== build;
  } catch {
    // It is being installed.
    return false;
  }
}

async function main(unlock: () => void): Promise<void> {
  process.title = 'ai-broker';
  // One sandbox's fault must not cut off the others.
  process.on('uncaughtException', logFault);
  const build = installedBuild().id;
  let handOver = (): void => {};
  const tookOver = takeOver(
    new Promise((resolve) => {
      handOver = resolve;
    }),
  );

  const front: Services = {
    inherit(memory: Parameters<typeof inherit>[0]): void {
      inherit(memory);
      handOver();
    },
    async request(request: { service: string; params: unknown; build?: string }): Promise<unknown> {
      await tookOver;
      if (request.build && request.build !== build) {
        await expectSuccessor();
        process.exit(0);
      }
      return serviceNamed(services, request.service)(request.params);
    },
  };
  let clients = 0;
  let used = true;
  const server = createServer({ allowHalfOpen: true }, (client) => {
    clients++;
    used = true;
    void serve(
      client.once('close', () => clients--),
      front,
    );
  });
  await listenUnix(server, brokerSocket());

  keepHouse();
  discardOldSpares();
  setInterval(() => {
    // The code that it has yet to load went with the old version. The keeper starts the new one.
    if (linkCount() > 0 && wasUpgraded(build)) process.exit(0);
    const idle = !reapOrphans() && !used && clients === 0 && linkCount() === 0 && !isHousekeeping() && !hasSpares();
    void discardUnusedSpares();
    used = false;
    if (!idle && existsSync(brokerSocket())) return;
    dismissKeeper();
    server.close();
    rmSync(brokerRecordPath(), { force: true });
    unlock();
    process.exit(0);
  }, IDLE_CHECK_MS);
}

const unlock = tryLock('broker');
if (unlock) {
  main(unlock).catch((error) => {
    console.error(error);
    process.exit(1);
  });
}
