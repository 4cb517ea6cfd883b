import type { CallToolResult, McpServer, ServerContext, ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Operation } from '../sandbox/progress.ts';
import type { Access } from './access.ts';
import { failure } from './reply.ts';

export const SANDBOX = z.string().max(1000).describe('The name that `create` or `list` gave');

interface Definition<Shape extends z.ZodRawShape> {
  description: string;
  input: Shape;
  annotations: ToolAnnotations;
  run(input: z.infer<z.ZodObject<Shape>>, access: Access, operation: Operation): Promise<CallToolResult>;
}

export type Tool = (server: McpServer, access: Access) => void;

/** A cancelled request aborts the work, and a client that asked for progress hears of each step. */
function operationOf({ mcpReq }: ServerContext, notices: string[]): Operation {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  return {
    signal: mcpReq.signal,
    onProgress({ type, message: whole }) {
      const message = whole.slice(0, 500);
      if (type === 'notice' && notices.length < 10) notices.push(message);
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++progress, message };
      mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
    },
  };
}

export function defineTool<Shape extends z.ZodRawShape>(name: string, definition: Definition<Shape>): Tool {
  const { description, input, annotations, run } = definition;
  // Strict, so that a model which asks for a network or a mount is told no, and does not think that it has one.
  const inputSchema: z.ZodType = z.strictObject(input);
  return (server, access) =>
    server.registerTool(name, { description, inputSchema, annotations }, async (given, context) => {
      const notices: string[] = [];
      const result = await run(given as never, access, operationOf(context, notices)).catch(failure);
      if (notices.length > 0) result.content.push({ type: 'text', text: JSON.stringify({ notices }) });
      return result;
    });
}
