import type { ConfigInput } from '../../sandbox/config/types.ts';
import { prepareOverFolders } from '../../sandbox/folders/over-folders.ts';
import { defineCommand } from '../command.ts';
import { START_OPTIONS, settingsOf } from '../start-options.ts';
import { runThrowaway } from '../throwaway.ts';
import { milliseconds, TIMEOUT_OPTION } from '../timeout.ts';

export const command = defineCommand({
  usage: '[--] <command…>',
  runsCommand: true,
  options: {
    ...TIMEOUT_OPTION,
    network: {
      type: 'string',
      value: 'mode',
      choices: ['none', 'allowlist', 'full'],
      help: 'none (the default), allowlist or full',
    },
    allow: { type: 'string', multiple: true, value: 'host', help: 'Turn the allowlist on, and add this host to it' },
    'read-only': { type: 'boolean', help: 'Make the whole folder read-only' },
    'writable-git': {
      type: 'boolean',
      help: 'Let it change .git and the settings, and so what this machine later runs',
    },
    ...START_OPTIONS,
  },
  async run(argv, flags) {
    const timeoutMs = milliseconds(flags.timeout);
    const { profile, config: limits } = settingsOf(flags);
    // The settings' schema checks the mode.
    const network = { mode: flags.network, allow: flags.allow } as ConfigInput['network'];
    const config = { ...limits, network, policy: { read_only_workspace: flags['read-only'] } };
    const options = { folder: '.', protectGit: !flags['writable-git'], profile, config };
    return runThrowaway(() => prepareOverFolders(options, process.cwd()), { argv, timeoutMs });
  },
});
