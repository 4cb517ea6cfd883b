import { randomUUID } from 'node:crypto';
import { checkpointBeforeRun } from '../checkpoints/checkpoint.ts';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import { withLock } from '../state/lock.ts';
import type { AgentDefinition } from './definition.ts';
import { callHelper } from './helper.ts';
import { type AgentRun, freshRun, isRunUnderWay, type LogOptions, readAgentLog } from './logs.ts';
import { type OpenAgent, type OpenAgentOptions, openAgent } from './open.ts';
import type { RunRequest } from './run-log.ts';

const MAX_PROMPT_BYTES = 8 * 1024 * 1024;
/** Linux allows one argument 128 KiB. */
const MAX_ARGUMENT_BYTES = 120 * 1024;

export interface Task {
  prompt: string;
  /** More arguments for the agent. */
  args?: string[];
}

export interface RunAgentOptions extends OpenAgentOptions, Task, Pick<LogOptions, 'onOutput'> {
  /** Returns once the run has begun. */
  detach?: boolean;
}

/** How an agent is run for a task. Throws where it cannot be. */
export function headlessCommand(agent: AgentDefinition, { prompt, args = [] }: Task): Omit<RunRequest, 'id'> {
  const { headless, events } = agent;
  if (!headless) {
    const hint = `Set \`headless\` under [agents.${agent.name}].`;
    throw new SandboxError('AGENT_NOT_HEADLESS', `${agent.title} has no arguments for a run without a terminal.`, hint);
  }
  const inArgument = headless.some((arg) => arg.includes('{prompt}'));
  const limit = inArgument ? MAX_ARGUMENT_BYTES : MAX_PROMPT_BYTES;
  if (!prompt.trim()) throw new SandboxError('INVALID_PROMPT', 'The task is empty.', 'Say what the agent should do.');
  if (Buffer.byteLength(prompt) > limit || [prompt, ...args].some((text) => text.includes('\0'))) {
    const message = `A task must be text of at most ${limit / 1024} KiB.`;
    throw new SandboxError('INVALID_PROMPT', message, 'Put a long one in a file in the worktree, and name that file.');
  }
  // A user who chose an output format gets it as it is.
  const narrated =
    events && !args.some((arg) => [events.args[0], events.short].includes(arg.split('=')[0])) ? events.args : [];
  return {
    tool: agent.name,
    argv: [agent.command, ...headless.map((arg) => arg.split('{prompt}').join(prompt)), ...narrated, ...args],
    input: inArgument ? '' : prompt,
    events: narrated.length > 0,
  };
}

/** Starts a run that belongs to the sandbox, and so goes on whatever becomes of this process or the broker. */
export async function startRun(
  { record, agent, env }: OpenAgent,
  task: Task & Partial<Pick<RunRequest, 'id' | 'timeoutMs'>>,
  operation: Operation,
): Promise<void> {
  const request: RunRequest = {
    ...headlessCommand(agent, task),
    id: task.id ?? randomUUID(),
    timeoutMs: task.timeoutMs,
  };
  const start = async (): Promise<unknown> => {
    // One taken in the middle of another run would become the latest, to which `rollback` returns.
    const last = await freshRun(record);
    if (last && last.exitCode === undefined && (await isRunUnderWay(record))) return false;
    await checkpointBeforeRun(record, agent.title, operation);
    return callHelper(record, 'start', request, { env });
  };
  if ((await withLock(`agent-run-${record.name}`, start, operation)) === true) return;
  const hint = `Follow it with \`ai sandbox agent ${shellQuote(record.branch)}\`, where Ctrl-C stops it, or use another branch.`;
  throw new SandboxError('AGENT_BUSY', `A headless agent is still at work in ${record.branch}.`, hint);
}

/** Gives an agent a task in a branch's sandbox, which is created if need be. Aborting stops the agent. */
export async function runAgent(options: RunAgentOptions): Promise<AgentRun> {
  const opened = await openAgent(options, (agent) => headlessCommand(agent, options));
  await startRun(opened, options, options);
  if (options.detach) return { tool: opened.agent.name, state: 'running' };
  try {
    return await readAgentLog(opened.record, { ...options, follow: true });
  } finally {
    if (options.signal?.aborted) await callHelper(opened.record, 'stop');
  }
}
