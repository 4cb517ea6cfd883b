import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/types.ts';
import type { Target } from '../records/find.ts';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { saveRecord } from '../records/store.ts';
import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import { deleteFolder } from '../state/delete-folder.ts';
import type { Created, CreateOptions } from './create.ts';
import { configOf, imageFor, preflight, withOptions } from './preflight.ts';
import { finishRemoval } from './remove.ts';
import { lostRecord, settleCreate } from './roll-back.ts';
import { isRunning } from './running.ts';
import { contextOf, startStopped } from './start.ts';
import { verify } from './verify.ts';

/** Clears what an interrupted command left, and gives the sandbox if there still is one. */
async function settle(name: string, found: SandboxRecord | undefined): Promise<SandboxRecord | undefined> {
  if (found?.state === 'creating') return settleCreate(found);
  if (found && found.state !== 'removing') return found;
  const lost = !found && lostRecord(sandboxFolder(name));
  if (lost) throw lost;
  await (found ? finishRemoval(found) : deleteFolder(sandboxFolder(name)));
  return undefined;
}

/** A program sees no notice, and would go on to run commands under a policy that it did not ask for. */
function requireApplied(record: SandboxRecord, wanted: Config, { profile, config }: CreateOptions): void {
  const differs = (['network', 'policy'] as const).find(
    (key) => (profile !== undefined || config?.[key]) && !isDeepStrictEqual(wanted[key], record.config[key]),
  );
  if (!differs) return;
  const cause = `${record.branch} has a running sandbox, whose \`${differs}\` settings are not those asked for.`;
  const hint = `Stop it (\`ai sandbox stop ${shellQuote(record.branch)}\`) and call this again, or open it and use \`withPolicy\`.`;
  throw new SandboxError('SETTINGS_DIFFER', cause, hint);
}

/**
 * What `create` does where the sandbox's folder exists. Gives nothing where that was left by an interrupted command,
 * and is now cleared. The caller holds the sandbox's lock.
 */
export async function reuse(
  name: string,
  stored: SandboxRecord | undefined,
  { taskId }: Target,
  options: CreateOptions,
): Promise<Created | undefined> {
  const found = await settle(name, stored);
  if (!found) return undefined;

  if (options.base !== undefined) {
    const message = `${found.branch} has a sandbox already, so it stays where it is and does not start from ${options.base}.`;
    options.onProgress?.({ type: 'notice', message });
  }
  const asked = withOptions(found, options);
  const record = { ...found, taskId: taskId ?? found.taskId, options: asked };
  if (!(await isRunning(found))) return { ...(await startStopped(record, options)), reused: true };

  const context = await contextOf(record, options);
  const config = await configOf(record.repo, asked);
  const setup = await preflight(record.repo, config, context, record.engine);
  const wanted: Config = JSON.parse(JSON.stringify(config));
  if (options.strict) requireApplied(record, wanted, options);
  saveRecord(record);
  if (!isDeepStrictEqual(wanted, record.config) || (await imageFor(setup, context)) !== record.image) {
    const message = `The settings or the image have changed. The running sandbox was left alone; \`ai sandbox rebuild ${shellQuote(record.branch)}\` applies them.`;
    options.onProgress?.({ type: 'notice', message });
    return { record, checks: [], reused: true };
  }
  return { record, checks: await verify(record, setup.runtimes, context), reused: true };
}
