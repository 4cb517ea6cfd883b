import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../../progress.ts';
import { codeOf } from '../../shared/errors.ts';
import { records } from '../../shared/text.ts';
import type { Engine, Plan } from '../types.ts';
import { awaitStart, startFailure } from './await-start.ts';
import { AWAIT_VERDICT, ensurePolicy, requireIsolated, withCheck } from './isolation.ts';
import { attempt, execArgs, kubectl, list, refusal } from './kubectl.ts';
import { awaitGone, findPod, lastWords, named, stateOf } from './manage.ts';
import { claimOf, type PodPlan, podOf } from './manifests.ts';
import type { Claim } from './objects.ts';
import { forgetPushes } from './pushed.ts';

const CREATE_TRIES = 8;
const EXEC_TRIES = 6;

/** Gives the uids of the new objects. */
async function createAll(engine: Engine, items: object[]): Promise<string[]> {
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const args = ['create', '--validate=false', '--filename=-', '--output=jsonpath={.metadata.uid}{"\\n"}'];
  const uids: string[] = [];
  for (let tries = 1; ; tries++) {
    const result = await attempt(engine, args, { input });
    uids.push(...records(result.stdout));
    if (uids.length === items.length) return uids;
    // Creates that run at once clash over the namespace's quota.
    if (!result.stderr.includes('(Conflict)') || tries === CREATE_TRIES) throw refusal(engine, result);
    await sleep(100 * tries);
  }
}

/** Asked first, since a namespace at its quota refuses even a claim that it has already. */
async function findClaim(engine: Engine, name: string): Promise<Claim | undefined> {
  const [claim] = await list<Claim>(engine, 'persistentvolumeclaims', named(name));
  if (!claim?.metadata.deletionTimestamp) return claim;
  await awaitGone(engine, 'persistentvolumeclaims', name);
  return undefined;
}

async function verdictOf(engine: Engine, plan: Plan, { signal }: Operation): Promise<string> {
  for (let tries = 1; ; tries++) {
    try {
      return await kubectl(engine, execArgs(plan, AWAIT_VERDICT), { signal });
    } catch (error) {
      // kubectl fails alike where the server is away and where the container has ended.
      if (codeOf(error) === 'CLUSTER_REFUSED' && /forbidden/i.test((error as Error).message)) throw error;
      await sleep(200 * tries, undefined, { signal });
      if (stateOf(await findPod(engine, plan.name)) !== 'running') {
        throw startFailure(engine, {
          code: 'START_FAILED',
          reason: (await lastWords(engine, plan)) || 'It ended at once.',
        });
      }
      if (tries === EXEC_TRIES) throw error;
    }
  }
}

/** Returns once a new pod runs and has been found to be isolated. Whoever starts a sandbox has ended its last pod. */
export async function startPod(engine: Engine, given: Plan, operation: Operation): Promise<void> {
  const plan = { ...given, command: withCheck(given.command) } as PodPlan;
  const [claim] = await Promise.all([findClaim(engine, plan.name), ensurePolicy(engine, plan)]);
  const uids = await createAll(engine, [...(claim ? [] : [claimOf(plan)]), podOf(plan)]);
  if (claim && claim.status.phase !== 'Bound') uids.push(claim.metadata.uid);
  await awaitStart(engine, plan, uids, operation).catch((error: unknown) => {
    if (codeOf(error) === 'IMAGE_PULL_FAILED') forgetPushes();
    throw error;
  });
  requireIsolated(engine, await verdictOf(engine, plan, operation));
}
