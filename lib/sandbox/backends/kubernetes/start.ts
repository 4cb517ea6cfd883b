import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../../progress.ts';
import { codeOf } from '../../shared/errors.ts';
import { records } from '../../shared/text.ts';
import type { Engine, Plan } from '../types.ts';
import { awaitStart, startFailure } from './await-start.ts';
import { ensurePolicy, withCheck } from './isolation.ts';
import { attempt, list, refusal } from './kubectl.ts';
import { awaitGone, deletePod, named } from './manage.ts';
import { claimOf, type PodPlan, podOf } from './manifests.ts';
import type { Claim } from './objects.ts';
import { forgetPushes } from './pushed.ts';

const CREATE_TRIES = 8;
const MAX_PODS = 4;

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

async function makePod(engine: Engine, plan: PodPlan, mayHaveClaim: boolean): Promise<string[]> {
  const [claim] = await Promise.all([
    mayHaveClaim ? findClaim(engine, plan.name) : undefined,
    ensurePolicy(engine, plan),
  ]);
  const uids = await createAll(engine, [...(claim ? [] : [claimOf(plan)]), podOf(plan)]);
  return claim && claim.status.phase !== 'Bound' ? [...uids, claim.metadata.uid] : uids;
}

/** Returns once a new pod runs, and is checking its isolation. Whoever starts a sandbox has ended its last pod. */
export async function startPod(engine: Engine, given: Plan, operation: Operation): Promise<void> {
  const plan = { ...given, command: withCheck(given.command) } as PodPlan;
  for (let pods = 1; pods <= MAX_PODS; pods++) {
    const uids = await makePod(engine, plan, pods > 1 || !plan.firstStart);
    const outcome = await awaitStart(engine, plan, uids, operation).catch((error: unknown) => {
      if (codeOf(error) === 'IMAGE_PULL_FAILED') forgetPushes();
      throw error;
    });
    if (outcome === 'started') return;
    // It has run nothing, and the scheduler takes up a new one at once.
    await deletePod(engine, plan);
  }
  throw startFailure(engine, { code: 'VOLUME_FAILED', reason: 'The scheduler does not see that its volume is ready.' });
}
