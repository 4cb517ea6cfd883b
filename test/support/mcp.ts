import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { World } from './world.ts';

interface McpReply {
  failed: boolean;
  /** The JSON that a reply starts with. The SDK's own refusals have none. */
  facts: Record<string, unknown>;
  texts: string[];
}

export interface McpClient {
  client: Client;
  call(name: string, input?: Record<string, unknown>): Promise<McpReply>;
  /** Throws where the tool fails. */
  ok(name: string, input?: Record<string, unknown>): Promise<McpReply>;
}

/** Starts `ai sandbox mcp` with the SDK's client. The caller closes that. */
export async function connectMcp(world: World, cwd: string, ...flags: string[]): Promise<McpClient> {
  const client = new Client({ name: 'test', version: '1' });
  const args = ['sandbox', 'mcp', ...flags];
  await client.connect(
    new StdioClientTransport({ command: 'ai', args, cwd, env: world.env as Record<string, string> }),
  );
  const call: McpClient['call'] = async (name, input = {}) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, { timeout: 180_000 });
    const texts = content.map((part) => (part.type === 'text' ? part.text : ''));
    const facts = texts[0]?.startsWith('{') ? JSON.parse(texts.shift() ?? '') : {};
    return { failed: isError === true, facts, texts };
  };
  const ok: McpClient['ok'] = async (name, input) => {
    const reply = await call(name, input);
    if (reply.failed) throw new Error(`${name} failed: ${JSON.stringify(reply)}`);
    return reply;
  };
  return { client, call, ok };
}
