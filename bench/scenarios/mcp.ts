import { connectMcp } from '../../test/support/mcp.ts';
import { timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

export default {
  title: 'Through MCP: start the server, create, write a file, run a command, read the file and diff',
  columns: ['ai CLI'],
  prepare: async (field) => async () => {
    const sandbox = `mcp/${field.newBranch()}`;
    let close: (() => Promise<void>) | undefined;
    const time = await timed(async () => {
      const { client, ok } = await connectMcp(field.world, field.repo);
      close = () => client.close();
      await ok('create', { name: sandbox });
      await ok('write_file', { sandbox, path: 'new.txt', content: 'one\n' });
      await ok('exec', { sandbox, command: 'echo two >> new.txt' });
      const replies = [await ok('read_file', { sandbox, path: 'new.txt' }), await ok('diff', { sandbox })];
      if (!replies.every(({ texts }) => texts[0]?.includes('two'))) throw new Error('The change is missing.');
    }).finally(() => close?.());
    await field.run('ai', 'sandbox', 'rm', '--force', sandbox);
    return time;
  },
  targets: [],
} satisfies Scenario;
