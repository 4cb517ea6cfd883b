import type { MergeOptions } from '../../sandbox/review/merge.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { mergeAndShow, strategyOf } from '../merging.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: {
    into: { type: 'string', value: 'branch', help: "Land on this, and not the sandbox's base" },
    squash: { type: 'boolean', help: 'Land it as one commit' },
    rebase: { type: 'boolean', help: 'Replay its commits on the target' },
    message: { type: 'string', short: 'm', value: 'text', help: 'The message of the merge or squash commit' },
    commit: { type: 'string', value: 'id', help: 'Land this commit of the branch, and nothing later' },
    uncommitted: {
      type: 'string',
      value: 'what',
      choices: ['include', 'leave'],
      help: '`include` commits uncommitted work first; `leave` lands without it',
    },
    check: { type: 'string', value: 'command', help: 'Land only if this passes on the result, in a new sandbox' },
    'check-timeout': { type: 'string', value: 'seconds', help: 'How long the check may take (default: 3600)' },
    'accept-flagged': { type: 'boolean', help: 'Land hooks, workflows and the like without asking' },
    rm: { type: 'boolean', help: 'Remove the sandbox afterwards' },
    'delete-branch': { type: 'boolean', help: 'With --rm, delete the branch too' },
    ...JSON_OPTION,
  },
  async run([branch = ''], flags) {
    const { into, message, commit, check, 'check-timeout': seconds } = flags;
    if (seconds !== undefined && check === undefined) throw usageError('--check-timeout needs --check.');
    const options: MergeOptions = {
      into,
      message,
      commit,
      check,
      remove: flags.rm,
      deleteBranch: flags['delete-branch'],
      strategy: strategyOf(flags),
      uncommitted: flags.uncommitted as MergeOptions['uncommitted'],
      checkTimeoutMs: seconds === undefined ? undefined : Number(seconds) * 1000,
      acceptFlagged: flags['accept-flagged'],
    };
    await mergeAndShow(await sandboxNamed(branch), options, flags.json);
  },
});
