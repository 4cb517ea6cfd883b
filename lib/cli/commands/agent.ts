import { callHelper } from '../../sandbox/agents/helper.ts';
import { freshRun, isRunUnderWay } from '../../sandbox/agents/logs.ts';
import {
  NeedsCredentials,
  type OpenAgent,
  type OpenAgentOptions,
  openAgent,
  sessionName,
} from '../../sandbox/agents/open.ts';
import { headlessCommand, startRun, type Task } from '../../sandbox/agents/run.ts';
import { checkpointBeforeRun } from '../../sandbox/checkpoints/checkpoint.ts';
import { sessionArgv } from '../../sandbox/exec/session.ts';
import { ACTIVITY_PROGRAM } from '../../sandbox/shared/activity-protocol.ts';
import { shellQuote } from '../../sandbox/shared/text.ts';
import { attach, onTerminal } from '../attach.ts';
import { defineCommand, usageError } from '../command.ts';
import { COMMANDS } from '../commands.ts';
import { withRemedies } from '../creating.ts';
import { canPrompt, confirm, printNotice } from '../output.ts';
import { withProgress } from '../progress.ts';
import { showRun } from '../show-run.ts';
import { START_OPTIONS, settingsOf, YES_OPTION } from '../start-options.ts';

/** tmux clears the screen when its command ends, which would take the agent's last words with it. */
const KEEP_ERRORS =
  'case $code in 0|130) ;; *) printf "\\n%s exited with %s. Press Enter." "$1" $code; read -r _;; esac';
/** `$0` is the agent's name. */
const SESSION = `trap : INT; ${ACTIVITY_PROGRAM} open "$0" $$; "$@"; code=$?; ${ACTIVITY_PROGRAM} finished "$0"; ${KEEP_ERRORS}`;

async function offerLogin({ agent }: NeedsCredentials): Promise<boolean> {
  if (!agent.subscription || !canPrompt()) return false;
  const message = `${agent.title} has no API key. Log in with a subscription now?`;
  if (!(await confirm(message, { initialValue: true }))) return false;
  const login = await COMMANDS.login?.load();
  return login !== undefined && !(await login.command.run([agent.name], {}));
}

async function open(
  options: Omit<OpenAgentOptions, 'repo'>,
  flags: { yes?: boolean },
  task?: Task,
): Promise<OpenAgent> {
  const attempt = (): Promise<OpenAgent> =>
    withRemedies(options, flags, (operation) =>
      openAgent({ ...options, ...operation, repo: '.' }, (agent) => task && headlessCommand(agent, task)),
    );
  try {
    return await attempt();
  } catch (error) {
    if (error instanceof NeedsCredentials && (await offerLogin(error))) return attempt();
    throw error;
  }
}

/** Ctrl-C stops the agent. Any other end of this process, such as a closed terminal, leaves it at work. */
function follow({ record }: OpenAgent): Promise<number> {
  process.once('SIGINT', () => {
    printNotice('Stopping the agent.');
    callHelper(record, 'stop').catch((error) => printNotice(error.message));
  });
  return showRun(record, { follow: true });
}

export const command = defineCommand({
  usage: '<branch> [--] [argument…]',
  completes: 'branch',
  runsCommand: true,
  options: {
    tool: { type: 'string', short: 't', value: 'name', help: 'claude-code, codex, gemini-cli, opencode, or your own' },
    prompt: { type: 'string', short: 'p', value: 'task', help: "Run one task, and exit with the agent's code" },
    detach: { type: 'boolean', short: 'd', help: 'With -p, return once the run has begun' },
    ...START_OPTIONS,
    ...YES_OPTION,
  },
  async run([branch = '', ...args], flags) {
    const { tool, prompt, detach } = flags;
    const task = prompt === undefined ? undefined : { prompt, args };
    if (!task && (detach || !onTerminal())) {
      throw usageError(
        `${detach ? '--detach needs' : 'With no terminal, an agent needs'} a task.`,
        'Give one with -p.',
      );
    }
    const opened = await open({ branch, tool, ...settingsOf(flags) }, flags, task);
    const { record, agent, env, inSession } = opened;
    if (task) {
      await withProgress((operation) => startRun(opened, task, operation), { undoes: false });
      if (!detach) return follow(opened);
      return printNotice(
        `${agent.title} is at work. Follow it with \`ai sandbox logs ${shellQuote(record.branch)} -f\`.`,
      );
    }
    const run = await freshRun(record);
    if (!inSession && run && run.exitCode === undefined && (await isRunUnderWay(record))) {
      printNotice(`Following the headless run of ${run.tool}. Ctrl-C stops it.`);
      return follow(opened);
    }
    if (inSession && args.length > 0) printNotice(`${agent.title} is already running, so the arguments are not used.`);
    if (!inSession) await withProgress((operation) => checkpointBeforeRun(record, agent.title, operation));
    const argv = ['sh', '-c', SESSION, agent.name, agent.command, ...agent.yolo, ...args];
    return attach(record, { argv: sessionArgv(sessionName(agent), argv), env });
  },
});
