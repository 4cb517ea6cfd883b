import { posix } from 'node:path';
import { sessionArgv } from '../../sandbox/exec/session.ts';
import { findRecord } from '../../sandbox/records/find.ts';
import { locate } from '../../sandbox/records/locate.ts';
import { INSIDE } from '../../sandbox/shared/layout.ts';
import { attach, onTerminal } from '../attach.ts';
import { defineCommand, usageError } from '../command.ts';

function milliseconds(seconds: string | undefined): number | undefined {
  if (seconds === undefined) return undefined;
  const value = Number(seconds.trim().replace(/s$/, ''));
  if (value > 0 && value <= 2_000_000) return Math.ceil(value * 1000);
  throw usageError(`--timeout takes a number of seconds above zero, not ${JSON.stringify(seconds)}.`);
}

export const command = defineCommand({
  usage: '<branch> [--] [command…]',
  completes: 'sandbox',
  runsCommand: true,
  options: {
    timeout: { type: 'string', value: 'seconds', help: 'End the command after this long, and exit with 124' },
  },
  async run([branch = '', ...words], { timeout }) {
    const timeoutMs = milliseconds(timeout);
    const place = await locate('.', branch);
    const record = await findRecord(place, branch);
    const cwd = posix.join(INSIDE.workspace, place.inside?.name === record.name ? place.inside.subfolder : '');
    const shell = onTerminal() ? sessionArgv() : ['sh'];
    return attach(record, { argv: words.length > 0 ? words : shell, cwd, timeoutMs });
  },
});
