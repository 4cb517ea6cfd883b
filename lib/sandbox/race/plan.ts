import { hasCredential } from '../agents/access.ts';
import type { AgentDefinition } from '../agents/definition.ts';
import { NeedsCredentials, noAgent } from '../agents/open.ts';
import { findAgent, knownAgents, resolveAgents } from '../agents/resolve.ts';
import { headlessCommand } from '../agents/run.ts';
import { chooseEngine } from '../backends/choose.ts';
import type { Config } from '../config/types.ts';
import { isBranchName } from '../git/ref-name.ts';
import { findStartingPoint } from '../git/starting-point.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import { configOf } from '../lifecycle/preflight.ts';
import type { Place } from '../records/locate.ts';
import { listRecords } from '../records/store.ts';
import { SandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { digest } from '../state/hash.ts';
import { firstFree, nameTasks } from './names.ts';
import { type EntrantRecord, type RaceRecord, readRaces } from './store.ts';
import type { RaceOptions, RaceSpec } from './types.ts';

const MAX_ENTRANTS = 500;
const MAX_TIMEOUT_MS = 7 * 86_400_000;
const DEFAULTS = { jobs: 4, timeoutMs: 30 * 60_000 };

const invalid = (message: string, hint: string): SandboxError => new SandboxError('INVALID_RACE', message, hint);

export function checkOptions({ count, jobs, timeoutMs, prompt, tasks, check }: RaceOptions): void {
  for (const [what, value] of Object.entries({ count, jobs })) {
    if (value !== undefined && !(Number.isInteger(value) && value >= 1 && value <= MAX_ENTRANTS))
      throw invalid(`\`${what}\` must be a whole number from 1 to ${MAX_ENTRANTS}.`, 'Give one in that range.');
  }
  if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS))
    throw invalid('The time-out must be above zero and at most 7 days.', 'Give one such as 20m.');
  if (prompt !== undefined && tasks) throw invalid('A race has a prompt or tasks, not both.', 'Leave one out.');
  if (tasks?.length === 0) throw invalid('The list of tasks is empty.', 'Give at least one.');
  if (check !== undefined && (!check.trim() || check.includes('\0')))
    throw invalid('The check is not a command.', 'Give one such as "npm test", or leave it out.');
}

export function digestOf({ prompt, tasks, tools, count = 1, check, base, profile, config }: RaceSpec): string {
  return digest([prompt, tasks, tools, count, check, base, profile, config]);
}

function chooseAgents(config: Config, { tools, tasks }: RaceSpec): AgentDefinition[] {
  if (tools?.length) {
    const named = [...new Map(tools.map((tool) => findAgent(config, tool)).map((one) => [one.name, one])).values()];
    const lacking = named.find((agent) => !hasCredential(agent, config));
    if (lacking) throw new NeedsCredentials(lacking);
    return named;
  }
  const configured = resolveAgents(config).filter(({ headless }) => headless);
  if (!configured[0])
    throw noAgent(
      knownAgents(config).map(({ name }) => name),
      '--tools',
    );
  const ready = configured.filter((agent) => hasCredential(agent, config));
  if (ready.length === 0) throw new NeedsCredentials(configured[0]);
  return tasks ? ready.slice(0, 1) : ready;
}

/** The names of branches, remote ones included, and those that sandboxes and other races count on. */
async function takenNames({ repo }: Place): Promise<Set<string>> {
  const refs = Object.keys(await new Git(repo.commonDir).refs('refs/heads', 'refs/remotes'));
  const names = [
    ...refs.map((ref) => ref.replace(/^refs\/(?:heads|remotes\/[^/]+)\//, '')),
    ...[...listRecords(repo), ...readRaces(repo).flatMap(({ entrants }) => entrants)].map(({ branch }) => branch),
  ];
  return new Set(names.map((name) => name.toLowerCase()));
}

/** Works out a new race, and refuses what would fail for every entrant. It changes nothing. */
export async function planRace(place: Place, options: RaceOptions): Promise<RaceRecord> {
  const { name, prompt = '', count = 1, check, profile, config: overrides } = options;
  if (!isBranchName(name) || Buffer.byteLength(name) > 120) {
    const hint = 'It starts the names of its branches, so use one such as `fix-login`, of up to 120 bytes.';
    throw invalid(`${JSON.stringify(name.slice(0, 150))} cannot name a race.`, hint);
  }
  const config = await configOf(place.repo, { profile, overrides });
  const agents = chooseAgents(config, options);
  const size = (options.tasks?.length ?? 1) * agents.length * count;
  if (size > MAX_ENTRANTS) throw invalid(`That makes ${size} sandboxes.`, `A race can have ${MAX_ENTRANTS}.`);
  const tasks = options.tasks ? nameTasks(options.tasks) : [{ name: '', prompt }];
  const taken = await takenNames(place);
  const entrants = tasks.flatMap((task) =>
    Array.from({ length: count }, () => agents)
      .flat()
      .map((agent): EntrantRecord => {
        headlessCommand(agent, task);
        const alone = !!task.name && agents.length * count === 1;
        const stem = [name, task.name, alone ? '' : agent.name].filter(Boolean).join('-');
        return { branch: firstFree(stem, taken, !alone), tool: agent.name, task: task.name, phase: 'queued' };
      }),
  );
  const [{ base, commit }] = await Promise.all([
    findStartingPoint(place, entrants[0]?.branch ?? name, options.base, readHostGitConfig(place.repo.commonDir)),
    chooseEngine(config, options),
  ]);
  return {
    name,
    createdAt: new Date().toISOString(),
    digest: digestOf(options),
    start: { base, commit },
    ...DEFAULTS,
    check,
    profile,
    config: overrides,
    tasks,
    entrants,
  };
}
