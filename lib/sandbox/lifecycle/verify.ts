import { lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Expectation, expectedBuildTools } from '../../runtimes/build-tools.ts';
import { readerOf } from '../../runtimes/files.ts';
import type { Runtime } from '../../runtimes/index.ts';
import { type ExecResult, execInSandbox } from '../exec/collect.ts';
import { FEATURES, type FeatureContext } from '../features.ts';
import type { SandboxRecord } from '../records/record.ts';
import { allSettled } from '../shared/concurrency.ts';
import { SandboxError } from '../shared/errors.ts';
import { hostUser } from '../shared/host-paths.ts';
import { digest } from '../state/hash.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';

/** Something that was found to work inside. */
export interface Check {
  name: string;
  detail: string;
}

const CHECK_TIMEOUT_MS = 60_000;

function failed(name: string, problem: string, hint: string): SandboxError {
  return new SandboxError('CHECK_FAILED', `The check of ${name} failed in the sandbox: ${problem}`, hint);
}

function check(record: SandboxRecord, argv: string[], { signal }: FeatureContext): Promise<ExecResult> {
  return execInSandbox(record, { argv, signal, timeoutMs: CHECK_TIMEOUT_MS, maxOutputBytes: 4096 });
}

type Answer = Pick<ExecResult, 'exitCode' | 'stdout' | 'stderr'>;

/** In a new sandbox the answer depends on little but the image, so a good one is kept for that. */
async function askVersion(record: SandboxRecord, runtime: Expectation, context: FeatureContext): Promise<Answer> {
  const { image, state, repo, config } = record;
  const { argv, judge } = runtime.check;
  const key = image && state === 'creating' && digest([image, argv, repo.commonDir, config]);
  const memo = key && statePath('cache', `runtime-${key}.json`);
  const known = memo && readCached<Answer>(memo);
  if (known && !judge(known.stdout)) return known;
  const { exitCode, stdout, stderr } = await check(record, argv, context);
  if (memo && exitCode === 0) writeStored(memo, { exitCode, stdout, stderr });
  return { exitCode, stdout, stderr };
}

const complaint = ({ stderr, exitCode }: Answer): string => stderr.trim() || `exit code ${exitCode}`;

async function checkRuntime(record: SandboxRecord, runtime: Expectation, context: FeatureContext): Promise<Check[]> {
  const result = await askVersion(record, runtime, context);
  const problem = result.exitCode === 0 ? runtime.check.judge(result.stdout) : complaint(result);
  if (!problem) return [{ name: runtime.family, detail: result.stdout.trim().split('\n')[0] ?? '' }];
  if (!runtime.detectedFrom) {
    throw failed(
      runtime.name,
      problem,
      `Install it ${record.image ? 'in the image' : 'on this machine'}, or change \`runtimes\` in the settings.`,
    );
  }
  context.onProgress?.({ type: 'notice', message: `${runtime.detectedFrom} asks for ${runtime.name}: ${problem}` });
  return [];
}

export const writeCheckName = ({ id }: SandboxRecord): string => `.agent-infra-${id}`;

/** Git works on the right commit, and a file written inside is the host user's, in the host's worktree. */
export async function checkWorkspace(record: SandboxRecord, context: FeatureContext): Promise<Check[]> {
  const { remote } = record.engine;
  const name = writeCheckName(record);
  const path = join(record.worktree, name);
  const result = await check(
    record,
    ['sh', '-c', `: > "$0" ${remote ? '&& rm "$0" ' : ''}&& exec git rev-parse --verify "HEAD^{commit}"`, name],
    context,
  );
  const owner = lstatSync(path, { throwIfNoEntry: false })?.uid;
  rmSync(path, { force: true });
  const hint = 'The engine must be able to share the state folder and the repository. `ai sandbox doctor` checks it.';
  if (result.exitCode !== 0) throw failed('git and a write', complaint(result), hint);
  if (result.stdout.trim() !== record.start.commit) throw failed('HEAD', `it is ${result.stdout.trim()}`, hint);
  if (!remote && owner !== hostUser().uid)
    throw failed('a write', owner === undefined ? 'the host did not see it' : `it belongs to user ${owner}`, hint);
  return [
    { name: 'HEAD', detail: record.start.commit.slice(0, 7) },
    { name: 'write', detail: '' },
  ];
}

/** Checks the runtimes, and lets each feature finish and check its part. */
export async function verify(record: SandboxRecord, runtimes: Runtime[], context: FeatureContext): Promise<Check[]> {
  const { root } = record.repo;
  const tools = root && record.config.runtimes?.length !== 0 ? expectedBuildTools(readerOf(root)) : [];
  const checks = await allSettled([
    ...[...runtimes, ...tools].map((runtime) => checkRuntime(record, runtime, context)),
    ...FEATURES.map(async (feature) => (await feature.started?.(record, context)) ?? []),
  ]);
  return checks.flat();
}
