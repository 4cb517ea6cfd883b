import { execInSandbox } from '../exec/collect.ts';
import type { Check } from '../lifecycle/verify.ts';
import type { Operation } from '../progress.ts';
import { type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';
import { digest } from '../state/hash.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';
import type { AgentDefinition } from './definition.ts';

const VERSION_TIMEOUT_MS = 60_000;
const SETUP_TIMEOUT_MS = 600_000;

/** Runs a command inside, and gives its output or else what went wrong. */
async function attempt(
  record: SandboxRecord,
  argv: string[],
  timeoutMs: number,
  { signal }: Operation,
): Promise<{ output: string; problem?: string }> {
  const result = await execInSandbox(record, { argv, timeoutMs, signal, maxOutputBytes: 4096 });
  const problem = result.timedOut
    ? `no end in ${timeoutMs / 1000} s`
    : result.stderr.trim() || `exit code ${result.exitCode}`;
  return { output: result.stdout.trim(), problem: result.exitCode === 0 ? undefined : problem };
}

/** An agent may take seconds to give its version, so the answer is kept for the image or the install. */
export async function checkVersion(
  record: SandboxRecord,
  agent: AgentDefinition & { folder?: string },
  operation: Operation,
): Promise<Check | undefined> {
  const { name, folder } = agent;
  const argv = [agent.command, ...agent.versionArgs];
  const fixed = record.image ?? (folder && [folder, process.version]);
  const memo = fixed && statePath('cache', `agent-${digest([fixed, argv])}.json`);
  const known = memo && readCached<Check>(memo);
  if (known) return { name, detail: known.detail };
  const { output, problem } = await attempt(record, argv, VERSION_TIMEOUT_MS, operation);
  if (!problem) {
    const detail = printable((/\d+\.\d[\w.+-]*/.exec(output)?.[0] ?? output).slice(0, 40));
    if (memo) writeStored(memo, { name, detail });
    return { name, detail };
  }
  const message = `${agent.title} does not start in the sandbox: ${problem}`;
  const hint = 'Give the sandbox what it needs, pin a version with `npm` under [agents.<name>], or change `tools`.';
  if (record.config.tools) throw new SandboxError('CHECK_FAILED', message, hint);
  // Nobody asked for this one: it was only found on the host.
  operation.onProgress?.({ type: 'notice', message });
  return undefined;
}

/** Runs an agent's setup commands, once for each sandbox and again if they change. */
export async function runSetup(record: SandboxRecord, agent: AgentDefinition, operation: Operation): Promise<void> {
  const done = sandboxFolder(record.name, `setup-${digest([agent.name, agent.setup])}.json`);
  if (agent.setup.length === 0 || readCached(done)) return;
  operation.onProgress?.({ type: 'step', message: `Setting up ${agent.title}` });
  for (const script of agent.setup) {
    const { problem } = await attempt(record, ['sh', '-ec', script], SETUP_TIMEOUT_MS, operation);
    const hint = `Mend \`setup\` under [agents.${agent.name}].`;
    if (problem) throw new SandboxError('AGENT_SETUP_FAILED', `\`${script}\` failed in the sandbox: ${problem}`, hint);
  }
  writeStored(done, {});
}
