import { setTimeout as sleep } from 'node:timers/promises';
import type { Operation } from '../../progress.ts';
import { codeOf } from '../../shared/errors.ts';
import { records } from '../../shared/text.ts';
import type { Engine, Plan } from '../types.ts';
import { awaitStart, startFailure } from './await-start.ts';
import { AWAIT_VERDICT, ensurePolicy, requireIsolated, withCheck } from './isolation.ts';
import { attempt, execArgs, kubectl, refusal } from './kubectl.ts';
import { deletePod, findPod, lastWords, stateOf } from './manage.ts';
import { claimOf, type PodPlan, podOf } from './manifests.ts';
import { forgetPushes } from './pushed.ts';

const CREATE_TRIES = 8;
const EXEC_TRIES = 6;

/** Makes the claim, unless it is there, and the pod. Gives the pod's uid. */
async function createPod(engine: Engine, plan: PodPlan): Promise<string> {
  const items = [claimOf(plan), podOf({ ...plan, command: withCheck(plan.command) })];
  const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const args = ['create', '--validate=false', '--filename=-', '--output=jsonpath={.kind} {.metadata.uid}{"\\n"}'];
  for (let tries = 1; ; tries++) {
    const result = await attempt(engine, args, { input });
    const errors = records(result.stderr).filter((line) => !/^Warning|^[IWE]\d{4} |\(AlreadyExists\)/.test(line));
    // Creates that run at once clash over the namespace's quota.
    const clashed = errors.every((line) => line.includes('(Conflict)'));
    if (!clashed || tries === CREATE_TRIES)
      throw refusal(engine, { ...result, stderr: errors.join('\n') || result.stderr });
    if (errors.length > 0) {
      await sleep(100 * tries);
      continue;
    }
    const uid = /^Pod (\S+)/m.exec(result.stdout)?.[1];
    if (uid) return uid;
    const pod = await findPod(engine, plan.name);
    if (pod && stateOf(pod) === 'running') return pod.metadata.uid;
    await deletePod(engine, plan);
  }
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

/** Returns once the pod runs and has been found to be isolated. */
export async function startPod(engine: Engine, plan: Plan, operation: Operation): Promise<void> {
  await ensurePolicy(engine, plan);
  const uid = await createPod(engine, plan as PodPlan);
  await awaitStart(engine, plan as PodPlan, uid, operation).catch((error: unknown) => {
    if (codeOf(error) === 'IMAGE_PULL_FAILED') forgetPushes();
    throw error;
  });
  requireIsolated(engine, await verdictOf(engine, plan, operation));
}
