import { takeCheckpoint } from '../../sandbox/checkpoints/checkpoint.ts';
import { type Checkpoint, expireCheckpoints, listCheckpoints } from '../../sandbox/checkpoints/store.ts';
import { plural, printable, shellQuote } from '../../sandbox/shared/text.ts';
import { age, parseAge } from '../age.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { colors, print, printJson, printNotice } from '../output.ts';
import { withProgress } from '../progress.ts';
import { table } from '../table.ts';
import { sandboxNamed } from '../targets.ts';

async function showList(checkpoints: Checkpoint[]): Promise<void> {
  if (checkpoints.length === 0) return print('No checkpoints.');
  const rows = checkpoints.map(({ id, createdAt, kind, head, files, message }) =>
    [id, age(createdAt), kind, head?.slice(0, 7) ?? '-', files, printable(message)].map(String),
  );
  print((await table([['ID', 'AGE', 'KIND', 'HEAD', 'CHANGED', 'MESSAGE'].map(colors.dim), ...rows])).join('\n'));
}

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: {
    message: { type: 'string', short: 'm', value: 'text', help: 'A note, shown in the list' },
    list: { type: 'boolean', short: 'l', help: "List the sandbox's checkpoints" },
    expire: { type: 'string', value: 'age', help: 'Delete those older than this, such as 7d or 12h; 0s for all' },
    ...JSON_OPTION,
  },
  async run([branch = ''], { message, list, expire, json }) {
    if ([message, list, expire].filter((given) => given !== undefined).length > 1)
      throw usageError('Give only one of --message, --list and --expire.');
    const record = await sandboxNamed(branch);
    if (list) return (json ? printJson : showList)(listCheckpoints(record));
    if (expire !== undefined) {
      const olderThanMs = parseAge(expire);
      if (olderThanMs === undefined) throw usageError('--expire takes an age such as 30m, 12h or 7d.');
      const expired = await expireCheckpoints(record, olderThanMs);
      return json ? printJson(expired) : print(`Deleted ${plural(expired.length, 'checkpoint')}.`);
    }
    const checkpoint = await withProgress((operation) => takeCheckpoint(record, { ...operation, message }));
    const { id, files, skipped } = checkpoint;
    if (skipped.length > 0) printNotice(printable(`Nested repositories are not saved: ${skipped.join(', ')}`));
    if (json) return printJson(checkpoint);
    print(
      `${colors.green('✓')} Checkpoint ${id} of ${printable(record.branch)}, with ${plural(files, 'uncommitted file')}`,
    );
    print(`  ${colors.dim(printable(`Return to it: ai sandbox rollback ${shellQuote(record.branch)} ${id}`))}`);
  },
});
