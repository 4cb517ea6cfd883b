import { posix } from 'node:path';
import { sessionArgv } from '../../sandbox/exec/session.ts';
import { commandTimeoutMs } from '../../sandbox/reached.ts';
import { findRecord } from '../../sandbox/records/find.ts';
import { locate } from '../../sandbox/records/locate.ts';
import { INSIDE } from '../../sandbox/shared/layout.ts';
import { attach, onTerminal } from '../attach.ts';
import { defineCommand } from '../command.ts';
import { milliseconds, TIMEOUT_OPTION } from '../timeout.ts';

export const command = defineCommand({
  usage: '<branch> [--] [command…]',
  completes: 'sandbox',
  runsCommand: true,
  options: {
    ...TIMEOUT_OPTION,
    profile: {
      type: 'string',
      value: 'name',
      help: 'Run it on the same worktree under this profile, in a sandbox of its own',
    },
  },
  async run([branch = '', ...words], { timeout, profile }) {
    const timeoutMs = milliseconds(timeout);
    const place = await locate('.', branch);
    const record = await findRecord(place, branch);
    const cwd = posix.join(INSIDE.workspace, place.inside?.name === record.name ? place.inside.subfolder : '');
    if (profile !== undefined) {
      const [{ prepareBeside }, { runThrowaway }] = await Promise.all([
        import('../../sandbox/folders/beside-branch.ts'),
        import('../throwaway.ts'),
      ]);
      return runThrowaway(() => prepareBeside(record, { profile }), { argv: words, cwd, timeoutMs });
    }
    const shell = onTerminal() ? sessionArgv() : ['sh'];
    if (words.length === 0) return attach(record, { argv: shell, cwd, timeoutMs });
    return attach(record, { argv: words, cwd, timeoutMs: timeoutMs ?? commandTimeoutMs(record) });
  },
});
