import { forwardPort } from '../../sandbox/ports/forward.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { sandboxNamed } from '../targets.ts';

export const command = defineCommand({
  usage: '<branch> [port]',
  completes: 'sandbox',
  options: {
    'host-port': { type: 'string', value: 'n', help: 'Use this port of the host' },
    remove: { type: 'boolean', help: 'Stop forwarding the port' },
    ...JSON_OPTION,
  },
  async run([branch = '', typed], { 'host-port': chosen, remove, json }) {
    if (typed === undefined && (chosen || remove)) throw usageError('Name the port inside the sandbox.');
    const [port, hostPort] = [typed, chosen].map((text) => (text === undefined ? undefined : Number(text)));
    const record = await sandboxNamed(branch);
    const forwards = await withProgress((operation) => forwardPort(record, port, { ...operation, hostPort, remove }));
    if (json) printJson(forwards);
    else if (forwards.length === 0) print('No port is forwarded. Add one with `ai sandbox port <branch> <port>`.');
    else for (const forward of forwards) print(`${String(forward.port).padStart(5)} → ${forward.url}`);
  },
});
