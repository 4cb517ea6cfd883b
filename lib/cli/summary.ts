import { homedir } from 'node:os';
import { describe } from '../sandbox/lifecycle/describe.ts';
import type { Started } from '../sandbox/lifecycle/start.ts';
import { printable, shellQuote } from '../sandbox/shared/text.ts';
import { colors, print, printJson } from './output.ts';

function short(path: string): string {
  return printable(path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path);
}

/** Says that a sandbox is ready: what was checked, where its files are, and what to run next. */
export function printSummary({ record, checks }: Started, verb: string, json: boolean | undefined): void {
  const info = describe(record, { state: 'running' });
  if (json) {
    printJson({ ...info, checks });
    return;
  }
  const { remote } = record.engine;
  const inside = (path: string): string => colors.dim(remote ? `(copied to ${path} at each start)` : `(${path})`);
  const branch = printable(shellQuote(record.branch));
  const row = (label: string, text: string): void => print(`  ${colors.dim(label.padEnd(8))}  ${text}`);
  print(
    `${colors.green('✓')} ${colors.bold(printable(record.branch))} ${verb} on ${info.backend}${remote ? ' (remote)' : ''}`,
  );
  if (checks.length > 0)
    row('checked', printable(checks.map(({ name, detail }) => `${name} ${detail}`.trim()).join(', ')));
  row('worktree', short(info.worktree));
  row('share', `${short(info.share.branch)} ${inside('/share/branch')}`);
  row('', `${short(info.share.common)} ${inside('/share/common')}`);
  row('next', `ai sandbox exec ${branch}`);
  row('', `ai sandbox rm ${branch}`);
}
