import type { CallToolResult } from '@modelcontextprotocol/server';
import { toSandboxError } from '../sandbox/shared/errors.ts';

/** The most that one reply holds of a file, a patch, a listing, or a command's two outputs together. */
export const MAX_TEXT_BYTES = 32 * 1024;

/** Facts as JSON, and then each text as it is: a model reads code better without JSON's escapes. */
export function reply(facts: object, ...texts: (string | undefined)[]): CallToolResult {
  const parts = [JSON.stringify(facts), ...texts].filter((text): text is string => !!text);
  return { content: parts.map((text) => ({ type: 'text', text })) };
}

export function failure(error: unknown): CallToolResult {
  const { code, message, hint } = toSandboxError(error);
  return { ...reply({ error: { code, message: message.slice(0, MAX_TEXT_BYTES / 4), hint } }), isError: true };
}

/** As many of the first items as fit in `maxBytes` of JSON. */
export function firstThatFit<T>(items: T[], maxBytes: number): T[] {
  let bytes = 0;
  const over = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    return bytes > maxBytes;
  });
  return over < 0 ? items : items.slice(0, over);
}
