import * as z from 'zod';
import { describeAll } from '../../sandbox/lifecycle/list.ts';
import { removeSandbox } from '../../sandbox/lifecycle/remove.ts';
import { reachedOf } from '../../sandbox/reached.ts';
import { INSIDE } from '../../sandbox/shared/layout.ts';
import { PREFIX } from '../access.ts';
import { firstThatFit, MAX_TEXT_BYTES, reply } from '../reply.ts';
import { defineTool, SANDBOX } from '../tool.ts';

export const createTool = defineTool('create', {
  description: `Makes a sandbox with its own checkout of the repository, at ${INSIDE.workspace} on the branch ${PREFIX}<name>, or resumes your earlier one of that name.`,
  input: {
    name: z.string().max(200).describe('A short name for the task, such as fix-login'),
    base: z.string().max(1000).optional().describe("The branch or tag to start from. By default the user's own"),
  },
  annotations: { destructiveHint: false, idempotentHint: true },
  async run({ name, base }, access, operation) {
    const record = await access.create(name, base, operation);
    return reply({ sandbox: record.branch, folder: reachedOf(record).cwd, network: record.config.network.mode });
  },
});

export const listTool = defineTool('list', {
  description: 'Lists the sandboxes that you may use, and earlier ones that `create` can resume.',
  input: {},
  annotations: { readOnlyHint: true },
  async run(_input, access) {
    const { usable, resumable } = await access.list();
    const sandboxes = (await describeAll(usable)).map(({ branch, state, ahead, changed, sync }) => ({
      sandbox: branch,
      state,
      sync,
      commits: ahead,
      uncommittedFiles: changed,
    }));
    const newestFirst = resumable.map(({ branch }) => branch).reverse();
    return reply({ sandboxes, resumable: firstThatFit(newestFirst, MAX_TEXT_BYTES / 4) });
  },
});

export const removeTool = defineTool('remove', {
  description: 'Removes a sandbox that you made, and keeps its branch. It refuses while any work is uncommitted.',
  input: { sandbox: SANDBOX },
  annotations: { destructiveHint: true },
  async run({ sandbox }, access, operation) {
    return reply({ removed: (await removeSandbox(await access.findOwn(sandbox), operation)).branch });
  },
});
