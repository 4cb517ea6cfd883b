import { resolve } from 'node:path';
import { Access } from '../../mcp/access.ts';
import { findRecord } from '../../sandbox/records/find.ts';
import { locate } from '../../sandbox/records/locate.ts';
import { defineCommand, usageError } from '../command.ts';
import { printNotice } from '../output.ts';
import { START_OPTIONS, settingsOf } from '../start-options.ts';

export const command = defineCommand({
  usage: '',
  options: {
    repo: { type: 'string', value: 'folder', help: 'The repository to serve; by default the current one' },
    share: { type: 'string', multiple: true, value: 'branch', help: 'Let the model work in this sandbox of yours' },
    'max-sandboxes': { type: 'string', value: 'n', help: 'How many the model may have at a time; 10 by default' },
    ...START_OPTIONS,
  },
  async run(_args, { repo: folder = '.', share = [], 'max-sandboxes': most = '10', ...flags }) {
    if (!/^\d{1,2}$/.test(most)) throw usageError(`--max-sandboxes takes 0 to 99, not ${JSON.stringify(most)}.`);
    const repo = resolve(folder);
    const place = await locate(repo);
    const shared = await Promise.all(share.map(async (branch) => (await findRecord(place, branch)).id));
    const access = new Access(place, { repo, shared, maxSandboxes: Number(most), ...settingsOf(flags) });
    // Help and completion load every command.
    const { serveMcp } = await import('../../mcp/server.ts');
    if (process.stdin.isTTY) printNotice('This serves MCP on stdin and stdout, for an agent to start. Ctrl-D ends it.');
    serveMcp(access, (error) => printNotice(error.message));
  },
});
