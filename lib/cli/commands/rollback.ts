import { rollBackTo } from '../../sandbox/checkpoints/rollback.ts';
import { printable, shellQuote } from '../../sandbox/shared/text.ts';
import { age } from '../age.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { colors, print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch> [id]',
  completes: 'sandbox',
  options: JSON_OPTION,
  async run([name = '', typed], { json }) {
    if (typed !== undefined && !/^\d+$/.test(typed.trim()))
      throw usageError(
        "A checkpoint's id is a number.",
        `\`ai sandbox checkpoint ${shellQuote(name)} --list\` shows them.`,
      );
    const record = await sandboxNamed(name);
    const id = typed === undefined ? undefined : Number(typed);
    const result = await withProgress((operation) => rollBackTo(record, { ...operation, id }));
    if (json) return printJson(result);
    const { branch, restored, undo } = result;
    const note = restored.message && `: ${restored.message}`;
    print(
      `${colors.green('✓')} ${printable(`${branch} is back at checkpoint ${restored.id}, of ${age(restored.createdAt)} ago${note}`)}`,
    );
    print(`  ${colors.dim(printable(`Undo: ai sandbox rollback ${shellQuote(branch)} ${undo.id}`))}`);
  },
});
