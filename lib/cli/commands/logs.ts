import { defineCommand } from '../command.ts';
import { showRun } from '../show-run.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: {
    follow: { type: 'boolean', short: 'f', help: "Follow the run to its end, and exit with the agent's code" },
  },
  async run([branch = ''], { follow }) {
    const exitCode = await showRun(await sandboxNamed(branch), { follow });
    return follow ? exitCode : 0;
  },
});
