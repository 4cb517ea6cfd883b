import { posix } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import * as z from 'zod';
import { takeCheckpoint } from '../../sandbox/checkpoints/checkpoint.ts';
import { diffSandbox } from '../../sandbox/review/diff.ts';
import { SandboxError } from '../../sandbox/shared/errors.ts';
import { INSIDE } from '../../sandbox/shared/layout.ts';
import { firstThatFit, MAX_TEXT_BYTES, reply } from '../reply.ts';
import { defineTool, SANDBOX } from '../tool.ts';

/** Git runs on the host, where an absolute path would mean another file. */
function inWorktree(path: string): string {
  const relative = posix.relative(INSIDE.workspace, posix.resolve(INSIDE.workspace, path));
  if (!/^\.\.(\/|$)|\0/.test(relative)) return relative || '.';
  throw new SandboxError('INVALID_PATH', `${path} is not in ${INSIDE.workspace}.`, 'Name a file or folder there.');
}

export const diffTool = defineTool('diff', {
  description:
    "Shows a sandbox's committed and uncommitted work against where it started. If `truncated` is true, name fewer `paths`.",
  input: {
    sandbox: SANDBOX,
    paths: z.array(z.string()).max(100).optional().describe('Files and folders in /workspace'),
  },
  annotations: { readOnlyHint: true },
  async run({ sandbox, paths }, access, operation) {
    const diff = await diffSandbox(await access.find(sandbox), { ...operation, paths: paths?.map(inWorktree) });
    const { base, commits, additions, deletions } = diff;
    const all = diff.files.map(({ path, status, uncommitted }) => ({ path, status, uncommitted }));
    const files = firstThatFit(all, MAX_TEXT_BYTES / 4);
    const patch = Buffer.from(diff.patch ?? '');
    const truncated = files.length < all.length || patch.length > MAX_TEXT_BYTES;
    const warnings = firstThatFit(diff.warnings, MAX_TEXT_BYTES / 8);
    return reply(
      { base, commits, additions, deletions, truncated, files, warnings },
      new StringDecoder().write(patch.subarray(0, MAX_TEXT_BYTES)),
    );
  },
});

export const checkpointTool = defineTool('checkpoint', {
  description: "Saves a sandbox's commits and files as they are, so that the user can roll back to them.",
  input: { sandbox: SANDBOX, message: z.string().max(1000).optional() },
  annotations: { destructiveHint: false },
  async run({ sandbox, message }, access, operation) {
    const { id, files } = await takeCheckpoint(await access.find(sandbox), { ...operation, message });
    return reply({ checkpoint: id, files });
  },
});
