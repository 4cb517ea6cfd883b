import * as z from 'zod';
import { execInSandbox } from '../../sandbox/exec/collect.ts';
import { commandFor } from '../../sandbox/exec/command.ts';
import { inside } from '../inside.ts';
import { MAX_TEXT_BYTES, reply } from '../reply.ts';
import { defineTool, SANDBOX } from '../tool.ts';

const DEFAULT_TIMEOUT_MS = 120_000;

export const execTool = defineTool('exec', {
  description:
    'Runs a line for `sh` in a sandbox, with no terminal, and gives its exit code and output. Long output loses its middle. ' +
    'Each call has a new shell. Start a server with `command >/tmp/log 2>&1 &`.',
  input: {
    sandbox: SANDBOX,
    command: z.string(),
    cwd: z.string().optional().describe('Absolute, or from /workspace'),
    stdin: z.string().optional(),
    timeoutSeconds: z.number().positive().max(3600).optional().describe('120 unless the user has set another'),
  },
  annotations: { destructiveHint: true },
  async run({ sandbox: name, command, cwd, stdin, timeoutSeconds }, access, operation) {
    const { stdout, stderr, ...facts } = await inside(access, name, operation, (sandbox) => {
      const timeoutMs = timeoutSeconds ? timeoutSeconds * 1000 : (sandbox.commandTimeoutMs ?? DEFAULT_TIMEOUT_MS);
      const options = { ...operation, cwd, stdin, timeoutMs, maxOutputBytes: MAX_TEXT_BYTES / 2 };
      return execInSandbox(sandbox, commandFor(sandbox, command, options));
    });
    return reply(facts, stdout && `stdout:\n${stdout}`, stderr && `stderr:\n${stderr}`);
  },
});
