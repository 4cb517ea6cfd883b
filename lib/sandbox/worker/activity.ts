import { mkdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Services } from '../channel/calls.ts';
import { ACTIVITY_FILE, ACTIVITY_FOLDER, REPORTED_STATES, type Report } from '../shared/activity-protocol.ts';
import { processIds, readProcess } from '../shared/processes.ts';
import { FolderWatch } from '../shared/watch.ts';
import { broker } from './broker-channel.ts';

const ALIVE_CHECK_MS = 3000;

let report: Report | undefined;
let checking: NodeJS.Timeout | undefined;
let sending: Promise<unknown> = Promise.resolve();

/** Also for each new broker, which knows nothing yet. One call at a time keeps them in order. */
export function sendActivity(): void {
  const news = report;
  if (news) sending = sending.then(() => broker.call('activity.changed', news)).catch(() => {});
}

function set(news: Report): void {
  if (JSON.stringify(news) === JSON.stringify(report)) return;
  report = news;
  sendActivity();
  clearInterval(checking);
  const { pid, tool, state } = news;
  if (!pid || state === 'finished') return;
  // An agent that is killed calls no hook. With no agent, no timer runs.
  const check = (): unknown => readProcess(pid, 'cmdline') || set({ state: 'finished', tool, pid });
  checking = setInterval(check, ALIVE_CHECK_MS);
}

function readReport(): void {
  let line = '';
  try {
    line = readFileSync(ACTIVITY_FILE, 'utf8');
  } catch {
    // The agent has deleted it.
  }
  const [, word, tool, pid, code] = /^(\w+) (\S{1,100}) ?(\d*) ?(\d*)\n$/.exec(line) ?? [];
  const state = REPORTED_STATES.find((known) => known === word);
  if (!state || !tool) return;
  const known = report?.tool === tool && report.state !== 'finished' ? report.pid : undefined;
  set({ state, tool, pid: pid ? Number(pid) : known, exitCode: code ? Number(code) : undefined });
}

export function watchActivity(): void {
  mkdirSync(ACTIVITY_FOLDER, { recursive: true });
  new FolderWatch(readReport).add(ACTIVITY_FOLDER);
}

export const activityServices: Services = {
  /** Looks for an agent that was started from a shell. A script's interpreter comes before its name. */
  'activity.find'({ agents }: { agents: { name: string; command: string }[] }): void {
    const live = report?.state === 'finished' ? undefined : report;
    if (live?.pid) return;
    for (const pid of processIds()) {
      const programs = readProcess(pid, 'cmdline')
        .split('\0', 2)
        .map((word) => basename(word));
      const agent = agents.find(({ name, command }) => programs.includes(command) && name === (live?.tool ?? name));
      if (!agent) continue;
      set({ state: live?.state ?? 'open', tool: agent.name, pid });
      return;
    }
  },
};
