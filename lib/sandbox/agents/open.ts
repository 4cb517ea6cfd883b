import { missingCredential } from '../credentials/missing.ts';
import { APIS } from '../credentials/providers.ts';
import { recordedSources } from '../credentials/recorded.ts';
import { execInSandbox } from '../exec/collect.ts';
import { type CreateOptions, create } from '../lifecycle/create.ts';
import { configOf, withOptions } from '../lifecycle/preflight.ts';
import { isRunning } from '../lifecycle/running.ts';
import { recordOfBranch, resolveTarget } from '../records/find.ts';
import { locate, mainCheckout } from '../records/locate.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { records, shellQuote } from '../shared/text.ts';
import { accountEnvOf, hasCredential, usableBy } from './access.ts';
import type { AgentDefinition } from './definition.ts';
import { installedAgents } from './installed.ts';
import { findAgent, knownAgents, resolveAgents } from './resolve.ts';
import { followHost } from './settings-folders.ts';

export interface OpenAgentOptions extends CreateOptions {
  /** Defaults to the first of the sandbox's agents that has a session or a credential. */
  tool?: string;
}

/** A running sandbox, with an agent that is ready to start in it. */
export interface OpenAgent {
  record: SandboxRecord;
  agent: AgentDefinition;
  env: Record<string, string>;
  /** Whether its interactive session is there to return to. */
  inSession: boolean;
}

/** Thrown before any slow step. It names the agent, so that a caller can offer its login. */
export class NeedsCredentials extends SandboxError {
  constructor(readonly agent: AgentDefinition) {
    const ways = agent.subscription ? missingCredential(agent.subscription).hint.split('. ')[0] : keyHint(agent);
    super('NEEDS_CREDENTIALS', `${agent.title} has no credential.`, `${ways}.`);
  }
}

function keyHint({ providers }: AgentDefinition): string {
  return `Set ${providers.map((id) => APIS[id].keys.find((key) => key === `${id.toUpperCase()}_API_KEY`) ?? `[credentials.${id}]`).join(' or ')}`;
}

export function sessionName({ name }: Pick<AgentDefinition, 'name'>): string {
  return `agent-${name.replaceAll('.', '_')}`;
}

export function noAgent(names: string[], flag = '--tool'): SandboxError {
  const hint = `Choose one with ${flag} (${names.join(', ')}), or list it in \`tools\`.`;
  return new SandboxError('NO_AGENT', 'No agent is configured, and none was found on this machine.', hint);
}

function refuseOnHost(backend: string): void {
  if (backend !== 'host') return;
  const message = 'An agent in yolo mode is not started on the host backend, which isolates nothing.';
  throw new SandboxError('POLICY_UNSUPPORTED', message, 'Use another backend, or run the agent yourself with `exec`.');
}

/** The names of the interactive sessions in a running sandbox. */
export async function sessionsIn(record: SandboxRecord, signal?: AbortSignal): Promise<string[]> {
  const argv = ['tmux', '-L', 'agent-infra', 'list-sessions', '-F', '#S'];
  return records((await execInSandbox(record, { argv, timeoutMs: 30_000, signal })).stdout);
}

async function inRunning(record: SandboxRecord, options: OpenAgentOptions, vet: Vet): Promise<OpenAgent> {
  refuseOnHost(record.engine.backend);
  const installed = installedAgents(record);
  const wanted = options.tool === undefined ? undefined : findAgent(record.config, options.tool);
  const candidates = installed.filter(({ name }) => !wanted || name === wanted.name);
  const branch = shellQuote(record.branch);
  if (!candidates[0]) {
    const hint = `Run \`ai sandbox stop ${branch}\`, which ends what runs in it, and then \`ai sandbox agent ${branch} --tool ${wanted?.name ?? '<name>'}\`.`;
    throw new SandboxError(
      'AGENT_NOT_INSTALLED',
      `${record.branch} is running without ${wanted?.title ?? 'an agent'}.`,
      hint,
    );
  }
  const sessions = await sessionsIn(record, options.signal);
  const waiting = candidates.find((one) => sessions.includes(sessionName(one)));
  const supplied = (one: AgentDefinition): boolean => hasCredential(one, record.config);
  const sources = recordedSources(record);
  const held = (one: AgentDefinition): boolean =>
    one.providers.some((id) => usableBy(one, id, sources[id])?.kind === 'variable');
  const agent = waiting ?? candidates.find(supplied) ?? candidates.find(held);
  if (!agent) throw new NeedsCredentials(candidates[0]);
  vet(agent);
  // A shell with no key uses the one that the broker holds, and must not set the agent up as having none.
  if (supplied(agent)) await followHost(record, [agent], { ...options, sharedSkills: true });
  return { record, agent, env: accountEnvOf(agent, record.config), inSession: waiting !== undefined };
}

type Vet = (agent: AgentDefinition) => unknown;

/**
 * Chooses an agent, checks its credential, and then creates or starts the branch's sandbox with that agent in it. `vet`
 * may refuse the choice before the slow steps.
 */
export async function openAgent(options: OpenAgentOptions, vet: Vet = () => {}): Promise<OpenAgent> {
  const place = await locate(options.repo);
  const found = await recordOfBranch(place, (await resolveTarget(place, options.branch)).branch);
  if (found && (await isRunning(found))) {
    // `create` keeps new flags for the next start, and says that they do not apply yet.
    if (options.profile || options.config) await create(options);
    return inRunning(found, options, vet);
  }
  const asked = found ? withOptions(found, options) : { profile: options.profile, overrides: options.config };
  const config = await configOf(await mainCheckout(place), asked);
  refuseOnHost(config.backend);
  const configured = resolveAgents(config);
  const agent =
    options.tool === undefined
      ? (configured.find((one) => hasCredential(one, config)) ?? configured[0])
      : findAgent(config, options.tool);
  if (!agent) throw noAgent(knownAgents(config).map(({ name }) => name));
  vet(agent);
  if (!hasCredential(agent, config)) throw new NeedsCredentials(agent);
  const tools = configured.map(({ name }) => name);
  const added = tools.includes(agent.name) ? options.config : { ...options.config, tools: [...tools, agent.name] };
  const { record } = await create({ ...options, config: added });
  return { record, agent, env: accountEnvOf(agent, config), inSession: false };
}
