import { randomUUID } from 'node:crypto';
import { followRun } from '../agents/follow-run.ts';
import { openAgent } from '../agents/open.ts';
import { startRun } from '../agents/run.ts';
import type { RunStatus } from '../agents/run-log.ts';
import { execInSandbox } from '../exec/collect.ts';
import { startSandbox } from '../lifecycle/start.ts';
import { stopSandbox } from '../lifecycle/stop.ts';
import type { Operation, ProgressEvent } from '../progress.ts';
import { findRecord, recordOfBranch } from '../records/find.ts';
import type { Place } from '../records/locate.ts';
import { branchRef, type SandboxRecord } from '../records/record.ts';
import { codeOf, toSandboxError } from '../shared/errors.ts';
import { Git } from '../shared/git.ts';
import { plainOutput } from '../shared/text.ts';
import { measureChanges } from './changes.ts';
import { collectWork, setAsideLeftovers } from './collect.ts';
import type { EntrantRecord, RaceRecord } from './store.ts';
import type { Failure } from './types.ts';

/** The agent can end the supervisor that keeps its time. This much later, the host does it. */
const BACKSTOP_MS = 15_000;
const CHECK_OUTPUT_BYTES = 8192;
const CUT_SHORT = ['SANDBOX_NOT_RUNNING', 'COMMAND_LOST', 'CHANNEL_LOST'];

export interface Track extends Operation {
  place: Place;
  race: RaceRecord;
  /** Tells of a change, and with `save` puts it on the disk first. */
  changed(save: boolean): void;
}

const oneLine = (text: string): string => plainOutput(text, { multiline: false });

export function failureOf(error: unknown): Failure {
  const { code, message, hint } = toSandboxError(error);
  return { code, message: plainOutput(message), hint: plainOutput(hint) };
}

export function commitMessage(race: RaceRecord, { task, tool }: EntrantRecord): string {
  const { prompt = '' } = race.tasks.find(({ name }) => name === task) ?? {};
  const line = [...(prompt.trim().split('\n')[0] ?? '').trim()];
  const subject = line.length > 72 ? `${line.slice(0, 71).join('')}…` : line.join('');
  return `${subject}\n\nBy ${tool}, in the race ${race.name}.\n`;
}

/** Takes one entrant from wherever it stands to its result. Each step is on record before it has an effect. */
export class EntrantRun {
  readonly #operation: Operation;

  constructor(
    private readonly track: Track,
    private readonly entrant: EntrantRecord,
  ) {
    const onProgress = (event: ProgressEvent): void => {
      if (event.type === 'notice') track.onProgress?.(event);
      else if (entrant.phase === 'starting') this.#show({ step: oneLine(event.message).slice(0, 200) });
    };
    this.#operation = { signal: track.signal, onProgress };
  }

  /** Never throws for the entrant's own failure. Stopping its sandbox ends what the agent left running, and makes room. */
  async run(): Promise<void> {
    let error: Failure | undefined;
    try {
      const sandbox = await recordOfBranch(this.track.place, this.entrant.branch);
      // One whose sandbox the user has removed starts over.
      if (!sandbox) Object.assign(this.entrant, { agent: undefined, commit: undefined, changes: undefined });
      if (!this.entrant.agent) await this.#work(sandbox);
      await this.#judge();
    } catch (thrown) {
      error = failureOf(thrown);
    }
    const interrupted = error && this.track.signal?.aborted;
    await this.#stop().catch(() => {});
    if (!interrupted) this.#save({ phase: 'done', error });
  }

  /** A create whose setup failed leaves a sandbox too. */
  async #stop(): Promise<void> {
    const sandbox = await recordOfBranch(this.track.place, this.entrant.branch);
    if (sandbox) await stopSandbox(sandbox);
  }

  #show(news: Partial<EntrantRecord>): void {
    Object.assign(this.entrant, news);
    this.track.changed(false);
  }

  #save(news: Partial<EntrantRecord>): void {
    Object.assign(this.entrant, news);
    this.track.changed(true);
  }

  async #work(earlier: SandboxRecord | undefined): Promise<void> {
    if (this.entrant.runId && earlier) {
      const { record } = await startSandbox(earlier, this.#operation);
      const agent = await this.#follow(record, true);
      if (agent) return this.#save({ agent });
    }
    this.#save({ agent: await this.#follow(await this.#launch(), false) });
  }

  async #launch(): Promise<SandboxRecord> {
    const { place, race } = this.track;
    const { branch, tool, task } = this.entrant;
    this.#save({ phase: 'starting', runId: undefined, step: undefined, tokens: undefined, startedAt: undefined });
    // The base may have moved while it was queued.
    const git = new Git(place.repo.commonDir);
    const ref = branchRef({ branch });
    if (!(await git.resolve(ref))) await git.setRefs({ [ref]: race.start.commit }, {});
    const base = (await git.resolve(race.start.base)) ? race.start.base : race.start.commit;
    const repo = place.repo.root ?? place.repo.commonDir;
    const { profile, config } = race;
    const onProgress = (event: ProgressEvent): unknown =>
      event.message.startsWith(`${branch} exists already`) || this.#operation.onProgress?.(event);
    const opened = await openAgent({ ...this.#operation, onProgress, repo, branch, base, tool, profile, config });
    const id = randomUUID();
    this.#save({ phase: 'working', runId: id, startedAt: new Date().toISOString(), step: undefined });
    const { prompt = '' } = race.tasks.find(({ name }) => name === task) ?? {};
    await startRun(opened, { prompt, id, timeoutMs: race.timeoutMs }, this.#operation);
    this.#save({ startedAt: new Date().toISOString() });
    return opened.record;
  }

  /** Gives nothing for a run of an earlier command that was cut short, since that one is run again. */
  async #follow(sandbox: SandboxRecord, earlier: boolean): Promise<EntrantRecord['agent']> {
    const { race, signal } = this.track;
    const began = Date.parse(this.entrant.startedAt ?? '');
    const late = new AbortController();
    const left = Math.max(0, began + race.timeoutMs - Date.now());
    const timer = setTimeout(() => late.abort(), left + BACKSTOP_MS);
    const status = await followRun(sandbox, this.entrant.runId ?? '', {
      signal: AbortSignal.any([late.signal, ...(signal ? [signal] : [])]),
      onStatus: ({ step, tokens }: RunStatus) => this.#show({ phase: 'working', step: step && oneLine(step), tokens }),
    })
      .catch((error) => {
        if (late.signal.aborted || CUT_SHORT.includes(codeOf(error) ?? '')) return undefined;
        throw error;
      })
      .finally(() => clearTimeout(timer));
    signal?.throwIfAborted();
    const timedOut = status?.stopped === 'timeout' || (late.signal.aborted && status?.exitCode === undefined);
    if (earlier && !timedOut && (status?.exitCode === undefined || status.stopped)) return undefined;
    const elapsed = Date.now() - began;
    return { exitCode: status?.exitCode, timedOut, durationMs: Math.min(elapsed, status?.durationMs ?? elapsed) };
  }

  async #judge(): Promise<void> {
    const { place, race, signal } = this.track;
    const { entrant } = this;
    this.#save({ phase: 'checking' });
    let sandbox = await findRecord(place, entrant.branch);
    // The commands of an agent that was stopped may still be writing.
    const halted = entrant.agent?.timedOut || entrant.agent?.exitCode !== 0;
    if (halted) sandbox = await stopSandbox(sandbox, this.#operation);
    sandbox = (await startSandbox(sandbox, this.#operation)).record;
    if (entrant.commit) await setAsideLeftovers(sandbox, this.#operation);
    else await collectWork(sandbox, commitMessage(race, entrant), { ...this.#operation, halted });
    const git = new Git(place.repo.commonDir);
    const commit = (await git.resolve(branchRef(sandbox))) ?? race.start.commit;
    const changes = await measureChanges(git, race.start.commit, commit, race.check);
    this.#save({ commit, changes });
    // A check that passed before the agent began would pass again.
    if (!race.check || changes.files === 0) return;
    const argv = ['sh', '-c', `exec 2>&1\n${race.check}`];
    // npm's advice to upgrade would be the last words of every failure.
    const env = { npm_config_update_notifier: 'false' };
    const limits = { env, timeoutMs: race.timeoutMs, maxOutputBytes: CHECK_OUTPUT_BYTES };
    const { exitCode, timedOut, durationMs, stdout } = await execInSandbox(sandbox, { ...limits, argv, signal });
    const output = plainOutput(stdout);
    this.#show({ check: { passed: exitCode === 0 && !timedOut, exitCode, timedOut, durationMs, output } });
    // Left in place, they only make `merge` and `rm` ask.
    await setAsideLeftovers(sandbox, this.#operation).catch(() => {});
  }
}
