import type { Link } from '../broker/link.ts';
import { loadConfig } from '../config/load.ts';
import { codeOf } from '../shared/errors.ts';
import type { Gate } from '../shared/rate-limit.ts';
import { run } from '../shared/run.ts';
import { printable } from '../shared/text.ts';
import { type Activity, activityWord } from './activity.ts';

const TITLE = 'agent-infra';
const TIMEOUT_MS = 20_000;

function desktopCommand(message: string): string[] {
  // Linux desktops read markup in a body, and none in a summary.
  if (process.platform !== 'darwin') return ['notify-send', `--app-name=${TITLE}`, '--', message];
  const script = ['on run argv', `display notification (item 1 of argv) with title "${TITLE}"`, 'end run'];
  return ['osascript', ...script.flatMap((line) => ['-e', line]), message];
}

/** Tells the user, in the ways that their own settings ask for, that an agent has stopped working. */
export async function notify(link: Link, activity: Activity, admit: Gate): Promise<void> {
  const { tool, state, exitCode } = activity;
  let done: () => void;
  try {
    done = admit();
  } catch (error) {
    if (codeOf(error) === 'RATE_LIMITED') return;
    throw error;
  }
  const { repo, branch, options, config } = link.record;
  // Read now, so that turning it on needs no restart.
  const { notify: wanted } = await loadConfig({ repoRoot: repo.root, commonDir: repo.commonDir, ...options }).catch(
    () => config,
  );
  const what = state === 'waiting' ? 'is waiting for you' : `has ${activityWord(activity)}`;
  const message = printable(`${tool} ${what} in ${branch}`);
  const env = {
    ...link.hostEnv,
    AGENT_INFRA_MESSAGE: message,
    AGENT_INFRA_BRANCH: branch,
    AGENT_INFRA_TOOL: tool,
    AGENT_INFRA_STATE: state,
    AGENT_INFRA_EXIT_CODE: String(exitCode ?? ''),
    AGENT_INFRA_REPOSITORY: repo.root ?? repo.commonDir,
  };
  const commands = [
    ...(wanted.desktop ? [desktopCommand(message)] : []),
    ...(wanted.command ? [['sh', '-c', wanted.command]] : []),
  ];
  const results = await Promise.allSettled(
    commands.map(([file = '', ...args]) => run(file, args, { env, cwd: '/', timeoutMs: TIMEOUT_MS, group: true })),
  );
  done();
  const failed = results.find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
