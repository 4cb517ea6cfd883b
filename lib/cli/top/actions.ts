import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { OverviewRow } from '../../sandbox/activity/overview.ts';
import { isRunUnderWay } from '../../sandbox/agents/logs.ts';
import { sessionName, sessionsIn } from '../../sandbox/agents/open.ts';
import { removeSandbox } from '../../sandbox/lifecycle/remove.ts';
import { startSandbox } from '../../sandbox/lifecycle/start.ts';
import { stopSandbox } from '../../sandbox/lifecycle/stop.ts';
import { packageFile } from '../../sandbox/package-files.ts';

/** What a key does to the selected sandbox. */
export type Action =
  /** Lends the terminal to one of our own commands. */
  | { command: string[] | Promise<string[]> }
  /** Works while the dashboard goes on, once any question has a yes. */
  | { question?: string; doing: string; work(): Promise<string> }
  | { message: string };

/** An agent that was started from a shell is in that shell, and `agent` would start another. */
async function attaching({ record, info: { branch, agent } }: OverviewRow): Promise<string[]> {
  if (!agent || agent.state === 'finished') return ['exec', branch];
  const own = (await sessionsIn(record)).includes(sessionName({ name: agent.tool })) || (await isRunUnderWay(record));
  return own ? ['agent', branch, '--tool', agent.tool] : ['exec', branch];
}

export const ACTIONS: Record<string, (row: OverviewRow) => Action> = {
  return: (row) => ({ command: attaching(row) }),
  d: ({ info }) => ({ command: ['diff', info.branch] }),
  l: ({ info }) => ({ command: ['logs', info.branch] }),
  a: ({ info: { branch, blockedHosts } }) =>
    blockedHosts.length > 0 ? { command: ['net', branch, 'allow'] } : { message: `No host is blocked for ${branch}.` },
  s({ record, info: { branch, state } }) {
    if (state === 'stopped')
      return { doing: `Starting ${branch}`, work: () => startSandbox(record).then(() => `Started ${branch}.`) };
    const work = (): Promise<string> => stopSandbox(record).then(() => `Stopped ${branch}.`);
    return { question: `Stop ${branch}?`, doing: `Stopping ${branch}`, work };
  },
  x: ({ record, info: { branch } }) => ({
    question: `Remove the sandbox of ${branch}?`,
    doing: `Removing ${branch}`,
    work: () => removeSandbox(record).then(() => `Removed ${branch}. The branch is kept, and \`restore\` undoes it.`),
  }),
};

/** Runs `ai sandbox …` on this terminal, and says whether it leaves something to read. */
export async function runCommand({ info }: OverviewRow, command: string[] | Promise<string[]>): Promise<boolean> {
  const words = await command;
  const args = [packageFile('bin/ai.js'), 'sandbox', ...words];
  const [exitCode] = await once(spawn(process.execPath, args, { cwd: info.repository, stdio: 'inherit' }), 'exit');
  return exitCode === 125 || !['exec', 'agent'].includes(words[0] ?? '');
}
