import { isDeepStrictEqual } from 'node:util';
import type { Target } from '../records/find.ts';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { shellQuote } from '../shared/text.ts';
import type { Created, CreateOptions } from './create.ts';
import { configOf, imageFor, preflight, withOptions } from './preflight.ts';
import { finishRemoval } from './remove.ts';
import { clearUnrecorded, rollBack } from './roll-back.ts';
import { contextOf, isRunning, startStopped } from './start.ts';
import { verify } from './verify.ts';

/**
 * What `create` does where the sandbox's folder exists. Gives nothing where that was left by an interrupted command,
 * and is now cleared. The caller holds the sandbox's lock.
 */
export async function reuse(
  name: string,
  found: SandboxRecord | undefined,
  { taskId }: Target,
  options: CreateOptions,
): Promise<Created | undefined> {
  if (!found) await clearUnrecorded(sandboxFolder(name));
  else if (found.state === 'creating') await rollBack(found);
  else if (found.state === 'removing') await finishRemoval(found);
  if (!found || found.state === 'creating' || found.state === 'removing') return undefined;

  const asked = withOptions(found, options);
  const record = { ...found, taskId: taskId ?? found.taskId, options: asked };
  if (!(await isRunning(found))) return { ...(await startStopped(record, options)), reused: true };

  const context = await contextOf(record, options);
  const config = await configOf(record.repo, asked);
  const setup = await preflight(record.repo, config, context, record.engine);
  saveRecord(record);
  if (
    !isDeepStrictEqual(JSON.parse(JSON.stringify(config)), record.config) ||
    (await imageFor(setup, context)) !== record.image
  ) {
    const message = `The settings or the image have changed. The running sandbox was left alone; \`ai sandbox rebuild ${shellQuote(record.branch)}\` applies them.`;
    options.onProgress?.({ type: 'notice', message });
    return { record, checks: [], reused: true };
  }
  return { record, checks: await verify(record, setup.runtimes, context), reused: true };
}
