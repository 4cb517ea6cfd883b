import { setTimeout as sleep } from 'node:timers/promises';
import type { Activity } from '../activity/activity.ts';
import type { Plan } from '../backends/types.ts';
import { type Services, Streamed, serviceNamed, splice } from '../channel/calls.ts';
import type { ProcessRequest } from '../channel/process-link.ts';
import type { Counts } from '../git/counts.ts';
import type { Side } from '../git/sync/direction.ts';
import type { SyncStatus } from '../git/sync/status.ts';
import { sandboxLock } from '../lifecycle/locked.ts';
import type { Forward } from '../ports/forwards.ts';
import type { BaseRecord } from '../records/record.ts';
import type { Usage } from '../shared/activity-protocol.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { noteSpent } from '../shared/spent-buffers.ts';
import { handOverSpare, wantSpare } from '../spare/pool.ts';
import { isLocked } from '../state/lock.ts';
import type { Link } from './link.ts';
import { closeLink, discardUnusedSpares, existingLink, openLink } from './links.ts';
import { forget } from './memory.ts';

/** How long `ls` waits for counts that are out of date. */
const COUNT_PATIENCE_MS = 3000;
const ABANDON_CHECK_MS = 5000;

interface ForSandbox {
  name: string;
  env: NodeJS.ProcessEnv;
}

type Routed = ForSandbox & { service: string; params: unknown };

export interface LiveStatus {
  sync: SyncStatus;
  counts?: Counts;
  ports: Forward[];
  warnings: string[];
  agent?: Activity;
  usage?: Usage;
}

async function reach({ name, env }: ForSandbox): Promise<Link<BaseRecord>> {
  const link = await openLink(name, { running: true });
  await Promise.all([link.meetClient(env), link.reach()]);
  return link;
}

function withCommandEnv({ features, record }: Link<BaseRecord>, { bare, ...request }: ProcessRequest): ProcessRequest {
  if (bare) return request;
  const added = features.map((feature) => feature.commandEnv?.());
  return { ...request, env: Object.assign({ AGENT_INFRA_BRANCH: record.branch }, ...added, request.env) };
}

/**
 * Closes the link of a client that was killed before it launched anything. While it holds the sandbox's lock, it may
 * be waiting for a busy engine, which would say that the sandbox does not run.
 */
function letGoIfAbandoned(link: Link<BaseRecord>): void {
  setTimeout(() => {
    if (isLocked(sandboxLock(link.record.name))) letGoIfAbandoned(link);
    else link.reach().catch(() => {});
  }, ABANDON_CHECK_MS).unref();
}

async function liveStatus(
  name: string,
  patience: Promise<undefined>,
  watching?: boolean,
): Promise<LiveStatus | undefined> {
  const link = await existingLink(name);
  await Promise.race([link?.rereading, patience]);
  if (!link?.connected || !link.work) return undefined;
  const usage = watching ? link.features.find((feature) => feature.usage)?.usage?.() : undefined;
  const { counter } = link.work;
  const counts = watching ? counter.glance(!!usage?.cpu) : await Promise.race([counter.read(), patience]);
  return {
    usage,
    agent: link.features.find((feature) => feature.activity)?.activity?.(),
    sync: link.git.status,
    counts,
    ports: link.features.flatMap((feature) => feature.ports?.() ?? []),
    warnings: link.features.flatMap((feature) => feature.warnings?.() ?? []),
  };
}

/** What clients on the host can ask. Each is safe to repeat. */
export const services: Services = {
  /** Gets ready for a sandbox that is about to start. Gives whether the spare that it took is there for it. */
  async expect({ name, env, model, spare }: ForSandbox & { model?: Plan; spare?: string }): Promise<boolean> {
    await closeLink(name);
    const link = await openLink(name, { running: false });
    letGoIfAbandoned(link);
    if (model) wantSpare(link.record, model);
    const handedOver = spare !== undefined && handOverSpare(spare);
    await link.meetClient(env);
    return handedOver;
  },

  /** Waits for the worker of a sandbox that has been launched. */
  async reach(params: ForSandbox): Promise<void> {
    await reach(params);
  },

  /** Starts syncing a sandbox whose record now says that it runs. */
  async begin({ name }: ForSandbox): Promise<void> {
    await openLink(name, { running: true });
  },

  async reread({ name }: ForSandbox): Promise<void> {
    await (await existingLink(name))?.reread();
  },

  async release({ name, removed }: ForSandbox & { removed?: boolean }): Promise<void> {
    await closeLink(name);
    if (removed) forget(name);
    await discardUnusedSpares();
  },

  async sync({ keep, ...sandbox }: ForSandbox & { keep?: Side }): Promise<SyncStatus> {
    return (await reach(sandbox)).git.sync(keep);
  },

  /** Waits for a sync that the sandbox has asked for, if any. */
  async settle({ name }: ForSandbox): Promise<void> {
    const git = (await existingLink(name))?.work?.git;
    git?.soon();
    await git?.settled();
  },

  async worker({ service, params, ...sandbox }: Routed): Promise<Streamed> {
    const link = await reach(sandbox);
    if (service === 'exec') await link.work?.git.hostChangesSettled();
    const request = service === 'exec' ? withCommandEnv(link, params as ProcessRequest) : params;
    const { result, stream } = await link.channel.open(service, request, { timeoutMs: 60_000 }).catch((error) => {
      // A client asks again after a lost channel, and a new worker would run the command a second time.
      if (service !== 'exec' || codeOf(error) !== 'CHANNEL_LOST') throw error;
      throw new SandboxError(
        'COMMAND_LOST',
        'The connection was lost as the command started.',
        'See whether it ran, then run it again.',
      );
    });
    if (link.record.engine.remote) stream.once('close', () => link.work?.git.eventually());
    return new Streamed((client) => {
      client.once('end', () => stream.destroy());
      splice(client, stream);
      for (const each of [client, stream]) each.on('data', noteSpent);
    }, result);
  },

  async feature({ service, params, ...sandbox }: Routed): Promise<unknown> {
    const { features } = await reach(sandbox);
    return serviceNamed(Object.assign({}, ...features.map((feature) => feature.services)), service)(params);
  },

  /** Gives `null` for a sandbox that has no channel. One who is `watching` asks often, and waits for nothing. */
  status({ names, watching }: { names: string[]; watching?: boolean }): Promise<(LiveStatus | undefined)[]> {
    const patience = sleep(COUNT_PATIENCE_MS, undefined, { ref: false });
    return Promise.all(names.map((name) => liveStatus(name, patience, watching)));
  },
};
