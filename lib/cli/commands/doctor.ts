import type { Check } from '../../sandbox/doctor/check.ts';
import { type Diagnosis, doctor } from '../../sandbox/doctor/doctor.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { showFix } from '../offer-fix.ts';
import { colors, print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { START_OPTIONS, settingsOf } from '../start-options.ts';

const MARKS: Record<Check['status'], string> = {
  ok: colors.green('✓'),
  off: colors.dim('-'),
  warning: colors.yellow('!'),
  failed: colors.red('✗'),
};

function show({ usable, backend, checks, fixes }: Diagnosis): void {
  const width = Math.max(...checks.map(({ name }) => name.length));
  for (const { name, status, message, hint } of checks) {
    const text = printable(hint ? `${message}\n${hint}` : message, { multiline: true });
    const indented = text.replaceAll('\n', `\n${' '.repeat(width + 4)}`);
    print(`${MARKS[status]} ${name.padEnd(width)}  ${status === 'off' ? colors.dim(indented) : indented}`);
  }
  print();
  print(usable ? `Ready: new sandboxes will run on ${backend}.` : 'Not ready: a sandbox cannot be made yet.');
  for (const fix of fixes) print(`  ${showFix(fix)}`);
}

export const command = defineCommand({
  usage: '',
  options: { ...START_OPTIONS, ...JSON_OPTION },
  async run(_args, { json, ...flags }) {
    const diagnosis = await withProgress((operation) => doctor({ ...settingsOf(flags), ...operation }));
    (json ? printJson : show)(diagnosis);
    return diagnosis.usable ? 0 : 1;
  },
});
