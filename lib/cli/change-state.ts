import { describe, type SandboxInfo } from '../sandbox/lifecycle/describe.ts';
import type { Operation } from '../sandbox/progress.ts';
import type { SandboxRecord } from '../sandbox/records/record.ts';
import { printable } from '../sandbox/shared/text.ts';
import { type Command, defineCommand, JSON_OPTION } from './command.ts';
import { colors, print } from './output.ts';
import { withProgress } from './progress.ts';
import { ALL_OPTION, forEachSandbox, sandboxesNamed } from './targets.ts';

/** A command that brings sandboxes to a state. */
export function stateCommand(
  state: 'running' | 'stopped',
  change: (record: SandboxRecord, operation: Operation) => Promise<unknown>,
): Command {
  return defineCommand({
    usage: '[branch…]',
    completes: 'sandbox',
    options: { ...ALL_OPTION, ...JSON_OPTION },
    async run(branches, { all, json }) {
      const records = await sandboxesNamed(branches, all);
      const show = ({ branch }: SandboxInfo): void => print(`${colors.green('✓')} ${printable(branch)} is ${state}`);
      return withProgress((operation) =>
        forEachSandbox(
          records,
          json,
          (record) => change(record, operation).then(() => describe(record, { state })),
          show,
        ),
      );
    },
  });
}
