import { setImmediate } from 'node:timers/promises';
import { backendOf } from '../backends/index.ts';
import type { Mount, Plan } from '../backends/types.ts';
import { tellBroker } from '../broker/client.ts';
import { type Contribution, FEATURES, type FeatureContext } from '../features.ts';
import { mountStores } from '../git/stores.ts';
import type { Operation } from '../progress.ts';
import { type BaseRecord, instanceOf, type SandboxRecord } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { allSettled } from '../shared/concurrency.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';
import { type Spare, usesSpare } from '../spare/spare.ts';
import { fits } from '../spare/take.ts';
import { writeControlFiles } from './control-files.ts';
import { prepareMountPoints } from './mount-points.ts';
import { planOf } from './plan.ts';
import { tasksFolder } from './tasks-share.ts';

/** On a busy machine, a sandbox that runs can take longer to start its worker than any later call may. */
async function awaitWorker(record: BaseRecord, signal: AbortSignal | undefined): Promise<void> {
  const seconds = record.config.policy.ready_timeout;
  const deadline = Date.now() + seconds * 1000;
  for (let timeoutMs = seconds * 1000; timeoutMs > 0; timeoutMs = deadline - Date.now()) {
    try {
      return await tellBroker('reach', record, {}, { timeoutMs });
    } catch (error) {
      if (codeOf(error) !== 'NO_ANSWER' || signal?.aborted) throw error;
    }
  }
  const hint = 'Raise policy.ready_timeout if the machine is busy. `ai sandbox doctor` checks it.';
  throw new SandboxError('NO_ANSWER', `It was not ready within policy.ready_timeout, ${seconds} s.`, hint);
}

async function startInstance(
  record: BaseRecord,
  plan: Plan,
  { onProgress, signal }: Operation,
  spare?: Spare,
): Promise<void> {
  const { engine } = record;
  const model = record.state === 'creating' && usesSpare(record) ? plan : undefined;
  if (spare) {
    if (fits(spare, plan) && (await tellBroker('expect', record, { model, spare: plan.name }))) return;
    await backendOf(engine).remove(engine, plan);
  }
  // Not interrupted: an engine whose client is killed may make the container after the rollback has looked for it.
  const operation = { onProgress, signal: backendOf(engine).interruptible ? signal : undefined };
  if (engine.remote) return (await import('../remote/start.ts')).startRemote(record, plan, operation);
  await allSettled([backendOf(engine).start(engine, plan, operation), tellBroker('expect', record, { model })]);
}

/** What a branch's sandbox sees of the repository itself. */
export function hostMounts(record: SandboxRecord, control?: string): Mount[] {
  const tasks = tasksFolder(record);
  return [
    ...mountStores(record, control),
    ...(tasks ? [{ source: tasks, target: INSIDE.shareTasks, readOnly: false, ours: false }] : []),
  ];
}

/** Each begins in a turn of the event loop of its own, so that a checkout that runs meanwhile can take its next step. */
function prepareFeatures(record: SandboxRecord, context: FeatureContext): Promise<Contribution[]> {
  let turn = Promise.resolve();
  return allSettled(
    FEATURES.map(async (feature) => {
      turn = turn.then(() => setImmediate());
      await turn;
      return (await feature.prepare?.(record, context)) ?? {};
    }),
  );
}

/**
 * Starts the sandbox's instance, unless the spare that it took will do, and waits until its worker answers. `imaging`
 * gives the image, where the record's is only a guess.
 */
export async function launch(
  record: SandboxRecord,
  context: FeatureContext,
  { spare, imaging }: { spare?: Spare; imaging?: Promise<string | undefined> } = {},
): Promise<void> {
  const added: Contribution[] = [{ mounts: hostMounts(record) }, ...(await prepareFeatures(record, context))];
  writeControlFiles(record, context.hostGitConfig, added);
  const image = (await imaging) ?? record.image;
  if (image !== record.image) saveRecord(Object.assign(record, { image }));
  await startPlan(record, planOf(record, added), context, spare);
  await allSettled(FEATURES.map((feature) => feature.launched?.(record, context)));
}

/** The part of a launch that has nothing to do with git. */
export async function startPlan(record: BaseRecord, plan: Plan, context: Operation, spare?: Spare): Promise<void> {
  const { engine } = record;
  const backend = backendOf(engine);
  prepareMountPoints(plan.mounts);
  await startInstance(record, backend.complete?.(plan) ?? plan, context, spare);
  try {
    await awaitWorker(record, context.signal);
  } catch (error) {
    if (!['SANDBOX_NOT_RUNNING', 'NO_ANSWER'].includes(codeOf(error) ?? '')) throw error;
    const words = (await backend.lastWords(engine, instanceOf(record))).trim();
    const hint =
      'The sandbox needs `sh`, git and Node 18 or newer, and enough memory. `ai sandbox doctor` checks the machine.';
    throw new SandboxError('START_FAILED', `The sandbox did not start.\n${words || (error as Error).message}`, hint);
  }
}

/** Records that the sandbox is whole and running, and has the broker sync it. */
export async function markRunning(record: SandboxRecord): Promise<SandboxRecord> {
  const running = saveRecord({ ...record, state: 'running', changesAtStop: undefined });
  await tellBroker('begin', running);
  return running;
}
