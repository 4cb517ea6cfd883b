import { defineCommand, JSON_OPTION } from '../command.ts';
import { print, printJson } from '../output.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: JSON_OPTION,
  async run([name = ''], { json }) {
    const { branch, worktree } = await sandboxNamed(name);
    if (json) printJson({ branch, worktree });
    else print(worktree);
  },
});
