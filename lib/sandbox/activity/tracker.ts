import { existsSync } from 'node:fs';
import { installedAgents } from '../agents/installed.ts';
import type { Link } from '../broker/link.ts';
import { sandboxFolder } from '../records/record.ts';
import { ENDED_BY, REPORTED_STATES, type Report } from '../shared/activity-protocol.ts';
import { rateLimit } from '../shared/rate-limit.ts';
import { writeStored } from '../state/store.ts';
import { type Activity, activityFile, endedActivity, storedActivity } from './activity.ts';
import { type ModelCall, Traffic } from './traffic.ts';

const FIND_PAUSE_MS = 2000;
const SAVE_DELAY_MS = 500;

/** What the broker knows of one sandbox's agent, from the worker's reports and from the gateway. */
export class Tracker {
  #activity: Activity | undefined;
  #earlier: [Activity | undefined] | undefined;
  #report: Report | undefined;
  #lookedAt = 0;
  #saving: NodeJS.Timeout | undefined;
  #known: { name: string; command: string }[] | undefined;
  readonly #traffic = new Traffic(() => this.#update());
  readonly #admitNotice = rateLimit('notifications', { atOnce: 2, perMinute: 6 });

  constructor(private readonly link: Link) {}

  /** A worker with an agent reports it to each new broker, so any that is only on record has ended. */
  get activity(): Activity | undefined {
    this.#earlier ??= [endedActivity(this.link.record)];
    return this.#activity ?? this.#earlier[0];
  }

  get #agents(): { name: string; command: string }[] {
    this.#known ??= installedAgents(this.link.record).map(({ name, command }) => ({ name, command }));
    return this.#known;
  }

  /** Keeps only words and numbers of our own, so that no text of the sandbox's reaches a screen or a command. */
  hear(params: Partial<Record<keyof Report, unknown>> | null): void {
    const state = REPORTED_STATES.find((known) => known === params?.state);
    const tool = this.#agents.find(({ name }) => name === params?.tool)?.name;
    if (!params || !state || !tool) return;
    const exitCode = state === 'finished' && typeof params.exitCode === 'number' ? params.exitCode & 255 : undefined;
    this.#report = { state, tool, pid: params.pid ? 1 : undefined, exitCode };
    if (state === 'finished') this.#traffic.reset();
    else this.#findProcess();
    this.#update();
  }

  modelCall(request: Buffer): ModelCall {
    this.#findProcess();
    return this.#traffic.begin(request);
  }

  close(): void {
    if (!this.#activity) return;
    if (this.#activity.state !== 'finished')
      this.#activity = { ...this.#activity, state: 'finished', since: new Date().toISOString() };
    this.#report = undefined;
    this.#save();
  }

  #findProcess(): void {
    if ((this.#report?.pid && this.#report.state !== 'finished') || Date.now() < this.#lookedAt + FIND_PAUSE_MS) return;
    this.#lookedAt = Date.now();
    this.link.channel.call('activity.find', { agents: this.#agents }, { timeoutMs: 10_000 }).catch(() => {});
  }

  #update(): void {
    if (!this.#report) return;
    const { tool, exitCode, state: reported } = this.#report;
    const state = reported !== 'open' ? reported : this.#traffic.working ? 'working' : 'waiting';
    const before = this.#activity ?? storedActivity(this.link.record);
    const same = before?.tool === tool && before.state === state && before.exitCode === exitCode;
    this.#activity = same ? before : { tool, state, since: new Date().toISOString(), exitCode };
    if (same) return;
    this.#saving ??= setTimeout(() => this.#save(), SAVE_DELAY_MS);
    if (exitCode === ENDED_BY.request) return;
    if (exitCode !== undefined || (before?.state === 'working' && state !== 'working'))
      this.#notify(this.#activity).catch(console.error);
  }

  async #notify(activity: Activity): Promise<void> {
    const { notify } = await import('./notify.ts');
    await notify(this.link, activity, this.#admitNotice);
  }

  #save(): void {
    clearTimeout(this.#saving);
    this.#saving = undefined;
    const { record } = this.link;
    try {
      // A removed sandbox's folder must not come back.
      if (this.#activity && existsSync(sandboxFolder(record.name))) writeStored(activityFile(record), this.#activity);
    } catch {
      // On a full disk, only a stopped sandbox's last state is lost.
    }
  }
}
