import { listTrash } from '../../sandbox/lifecycle/trash.ts';
import type { Pruned, PruneReport } from '../../sandbox/prune/pass.ts';
import { prune } from '../../sandbox/prune/prune.ts';
import { SandboxError } from '../../sandbox/shared/errors.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { canPrompt, colors, confirm, print, printError, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { table } from '../table.ts';

const KINDS: Record<Pruned['kind'], string> = {
  'interrupted-create': 'interrupted create',
  'interrupted-rm': 'interrupted rm',
  ownerless: 'sandbox whose owner died',
  trash: 'removed sandbox',
  instance: 'sandbox with no record',
  spare: 'spare container',
  volume: 'remote volume with no sandbox',
  'service-data': 'service data with no sandbox',
  image: 'unused image',
  'agent-install': 'unused agent install',
  'setup-cache': 'cached setup',
  'worktree-registration': 'worktree registration',
  'git-settings': 'git settings',
  folder: 'unused folder',
  temporary: 'temporary file',
  lock: 'stale lock',
};

function size(bytes: number): string {
  const power = bytes < 1024 ** 2 ? 1 : bytes < 1024 ** 3 ? 2 : 3;
  return `${(bytes / 1024 ** power).toFixed(power === 1 ? 0 : 1)} ${' KMG'[power]}iB`;
}

const total = (items: { bytes: number }[]): string => size(items.reduce((sum, { bytes }) => sum + bytes, 0));

async function show({ pruned, kept, problems }: PruneReport, dryRun: boolean | undefined): Promise<void> {
  const rows = pruned.map(({ kind, name, bytes }) => [KINDS[kind], bytes > 0 ? size(bytes) : '', printable(name)]);
  const freed = `${pruned.some(({ kind }) => kind === 'image') ? 'up to ' : ''}${total(pruned)}`;
  if (pruned.length > 0) print(dryRun ? `Would free ${freed}:` : `${colors.green('✓')} Freed ${freed}:`);
  else if (problems.length === 0) print('Nothing to prune.');
  for (const line of await table(rows)) print(`  ${line}`);
  for (const reason of new Set(kept.map((item) => item.reason))) {
    const items = kept.filter((item) => item.reason === reason);
    print(printable(`Kept ${[...new Set(items.map(({ name }) => name))].join(', ')} (${total(items)}).`));
    print(`  ${colors.dim(printable(reason))}`);
  }
  for (const problem of problems) printError(problem);
}

async function confirmEmptying(): Promise<void> {
  const branches = listTrash().flatMap(({ record, expired }) => (expired ? [] : [record.branch]));
  if (branches.length === 0) return;
  const what = printable(`the removed sandboxes of every repository (${[...new Set(branches)].join(', ')})`);
  if (!canPrompt()) {
    const message = `This deletes ${what} for good, with their uncommitted files.`;
    throw new SandboxError('CONFIRMATION_NEEDED', message, 'Add --yes to go ahead.');
  }
  const message = `Delete ${what} for good, with their uncommitted files?`;
  if (!(await confirm(message)))
    throw new SandboxError('ABORTED', 'Nothing was deleted.', 'Without --trash, `prune` keeps them.');
}

export const command = defineCommand({
  usage: '',
  options: {
    'dry-run': { type: 'boolean', short: 'n', help: 'Say what would go' },
    trash: { type: 'boolean', help: 'Also delete every removed sandbox, so that none can be restored' },
    yes: { type: 'boolean', short: 'y', help: 'Do not ask before --trash' },
    ...JSON_OPTION,
  },
  async run(_args, { 'dry-run': dryRun, trash, yes, json }) {
    if (trash && !yes && !dryRun) await confirmEmptying();
    const report = await withProgress((operation) => prune({ ...operation, dryRun, trash, repo: '.' }));
    if (json) printJson(report);
    else await show(report, dryRun);
    return report.problems.length > 0 ? 1 : 0;
  },
});
