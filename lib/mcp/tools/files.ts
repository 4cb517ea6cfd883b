import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { listSome } from '../../sandbox/files/list.ts';
import { readWhole } from '../../sandbox/files/read.ts';
import { writeFile } from '../../sandbox/files/write.ts';
import { SandboxError } from '../../sandbox/shared/errors.ts';
import { inside } from '../inside.ts';
import { firstThatFit, MAX_TEXT_BYTES, reply } from '../reply.ts';
import { defineTool, SANDBOX } from '../tool.ts';

const PATH = z.string().describe('Absolute, or from /workspace');
const MAX_ENTRIES = 1000;

/** The bytes as text, less a character that the end of a part has cut. Nothing if they are not UTF-8. */
function textPart(bytes: Buffer, more: boolean): Buffer | undefined {
  const cuts = more ? [0, 1, 2, 3] : [0];
  return cuts.map((cut) => bytes.subarray(0, bytes.length - cut)).find((part) => isUtf8(part) && !part.includes(0));
}

export const readFileTool = defineTool('read_file', {
  description: `Reads up to ${MAX_TEXT_BYTES / 1024} KiB of a file in a sandbox. For more, pass \`nextOffset\` as \`offset\`. What is not text comes as base64.`,
  input: { sandbox: SANDBOX, path: PATH, offset: z.int().min(0).optional().describe('In bytes') },
  annotations: { readOnlyHint: true },
  async run({ sandbox: name, path, offset: start = 0 }, access, operation) {
    const options = { ...operation, start, length: MAX_TEXT_BYTES };
    const { bytes, size } = await inside(access, name, operation, (sandbox) => readWhole(sandbox, path, options));
    const text = textPart(bytes, start + bytes.length < size);
    const part = text ?? bytes.subarray(0, (MAX_TEXT_BYTES * 3) / 4);
    const [encoding, end] = [text ? 'utf8' : 'base64', start + part.length] as const;
    return reply({ size, encoding, nextOffset: end < size ? end : undefined }, part.toString(encoding));
  },
});

export const writeFileTool = defineTool('write_file', {
  description: 'Writes a whole file in a sandbox, and makes its folders.',
  input: { sandbox: SANDBOX, path: PATH, content: z.string(), encoding: z.enum(['utf8', 'base64']).optional() },
  annotations: { destructiveHint: true, idempotentHint: true },
  async run({ sandbox: name, path, content, encoding }, access, operation) {
    // Node's decoder passes over what it cannot read.
    if (encoding === 'base64' && !z.base64().safeParse(content.replace(/\s/g, '')).success) {
      throw new SandboxError('INVALID_OPTION', 'The content is not base64.', 'For text, leave `encoding` out.');
    }
    const bytes = Buffer.from(content, encoding);
    await writeFile((work) => inside(access, name, operation, work), path, bytes, operation);
    return reply({ written: bytes.length });
  },
});

export const listFilesTool = defineTool('list_files', {
  description: 'Lists a folder in a sandbox. If `truncated` is true, list its folders one at a time.',
  input: { sandbox: SANDBOX, path: PATH.optional(), recursive: z.boolean().optional() },
  annotations: { readOnlyHint: true },
  async run({ sandbox: name, path = '.', recursive }, access, operation) {
    const options = { ...operation, recursive };
    const listing = await inside(access, name, operation, (sandbox) => listSome(sandbox, path, options, MAX_ENTRIES));
    const all = listing.entries.map(({ modifiedMs: _, ...entry }) => entry);
    const entries = firstThatFit(all, MAX_TEXT_BYTES);
    return reply({ truncated: listing.truncated || entries.length < all.length, entries });
  },
});
