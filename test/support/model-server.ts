import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface ModelRequest {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** What the model says once its command has run. */
export const FINAL_ANSWER = 'The scripted task is finished.';

/** A prompt that the server answers by calling the agent's shell tool with `command`. */
export function taskPrompt(command: string): string {
  return `Do scripted-task-${Buffer.from(command).toString('hex')} now.`;
}

/** A prompt that the server answers, in Anthropic's API only, by calling each of these tools in turn. */
export function toolsPrompt(calls: ToolCall[]): string {
  return `Do scripted-tools-${Buffer.from(JSON.stringify(calls)).toString('hex')} now.`;
}

type ToolCall = [name: string, input: object];

/** One API: the mark of a tool's result in a request, and the events of a reply that is a command or else text. */
interface Api {
  path: RegExp;
  result: string;
  events(command: string | undefined, tool: string): object[];
}

function anthropicEvents(call: ToolCall | undefined, turn = 1): object[] {
  return [
    {
      type: 'message_start',
      message: {
        id: call ? `msg_${turn}` : 'msg_last',
        type: 'message',
        role: 'assistant',
        model: 'scripted',
        content: [],
        usage: { input_tokens: 1, output_tokens: 1 },
      },
    },
    {
      type: 'content_block_start',
      index: 0,
      content_block: call
        ? { type: 'tool_use', id: `toolu_${turn}`, name: call[0], input: {} }
        : { type: 'text', text: '' },
    },
    {
      type: 'content_block_delta',
      index: 0,
      delta: call
        ? { type: 'input_json_delta', partial_json: JSON.stringify(call[1]) }
        : { type: 'text_delta', text: FINAL_ANSWER },
    },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 1 } },
    { type: 'message_stop' },
  ];
}

const anthropic: Api = {
  path: /\/v1\/messages$|:streamRawPredict$/,
  result: '"type":"tool_result"',
  events: (command, name) => anthropicEvents(command ? [name, { command }] : undefined),
};

const responses: Api = {
  path: /\/responses$/,
  result: '"type":"function_call_output"',
  events(command, name) {
    const input = JSON.stringify(name === 'bash' ? { command } : { cmd: command });
    const item = command
      ? { type: 'function_call', id: 'fc_1', call_id: 'call_1', name, arguments: input }
      : { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text: FINAL_ANSWER }] };
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return [
      { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: 'scripted' } },
      { type: 'response.output_item.added', output_index: 0, item },
      ...(command ? [] : [{ type: 'response.output_text.delta', item_id: item.id, delta: FINAL_ANSWER }]),
      { type: 'response.output_item.done', output_index: 0, item: { ...item, status: 'completed' } },
      { type: 'response.completed', response: { id: 'resp_1', usage } },
    ];
  },
};

const chat: Api = {
  path: /\/chat\/completions$/,
  result: '"role":"tool"',
  events(command, name) {
    const call = {
      index: 0,
      id: 'call_1',
      type: 'function',
      function: { name, arguments: JSON.stringify({ command }) },
    };
    return [
      { choices: [{ index: 0, delta: command ? { tool_calls: [call] } : { content: FINAL_ANSWER } }] },
      { choices: [{ index: 0, delta: {}, finish_reason: command ? 'tool_calls' : 'stop' }] },
    ];
  },
};

function geminiReply(part: object): object {
  const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
  return { candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata };
}

const gemini: Api = {
  path: /:streamGenerateContent$/,
  result: '"functionResponse":',
  events: (command, name) => [
    geminiReply(command ? { functionCall: { name, args: { command } } } : { text: FINAL_ANSWER }),
  ],
};

/** Gemini CLI asks which model should take a task, and asks again at once if the answer does not parse. */
const ROUTING = { complexity_reasoning: 'scripted', complexity_score: 1, reasoning: 'scripted', model_choice: 'flash' };

function eventsFor(api: Api, body: string): object[] {
  const calls = /scripted-tools-([0-9a-f]+)/.exec(body)?.[1];
  if (calls) {
    const turn = body.split(api.result).length;
    const call: ToolCall | undefined = JSON.parse(Buffer.from(calls, 'hex').toString())[turn - 1];
    return anthropicEvents(body.includes(`"name":"${call?.[0]}"`) ? call : undefined, turn);
  }
  // Codex's default model lists no tools, yet has this one. Other requests without a shell are for titles and the like.
  const tool =
    /"name":"(Bash|bash|exec_command|run_shell_command)"/.exec(body)?.[1] ??
    (body.includes('"client_metadata"') ? 'exec_command' : undefined);
  const task = /scripted-task-([0-9a-f]+)/.exec(body)?.[1];
  const due = tool && task && !body.includes(api.result);
  return api.events(due ? Buffer.from(task, 'hex').toString() : undefined, tool ?? '');
}

/**
 * A model on loopback that speaks Anthropic's Messages, OpenAI's Responses and Chat Completions, and Gemini's API, at
 * any path prefix. It runs the command of a `taskPrompt`, then gives `FINAL_ANSWER`.
 */
export async function startModelServer(): Promise<{ url: string; requests: ModelRequest[]; close(): Promise<void> }> {
  const requests: ModelRequest[] = [];
  const server = createServer(async (request, response) => {
    const { method = '', url: path = '', headers } = request;
    const body = await text(request).catch(() => '');
    requests.push({ method, path, headers, body });
    const route = path.replace(/\?.*/, '');
    const api = [anthropic, responses, chat, gemini].find((known) => known.path.test(route));
    // Code Assist, which serves Gemini's subscriptions, puts each reply in an envelope.
    const encode = (reply: object): string =>
      JSON.stringify(route.includes('/v1internal:') ? { response: reply } : reply);
    if (api && method === 'POST') {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (const event of eventsFor(api, body)) {
        response.write(`${'type' in event ? `event: ${event.type}\n` : ''}data: ${encode(event)}\n\n`);
      }
      response.end(api === chat ? 'data: [DONE]\n\n' : '');
    } else if (route.endsWith(':generateContent')) {
      response.writeHead(200, { 'content-type': 'application/json' });
      response.end(encode(geminiReply({ text: JSON.stringify(ROUTING) })));
    } else if (route.includes('/v1internal:')) {
      response.writeHead(200, { 'content-type': 'application/json' });
      response.end(JSON.stringify({ currentTier: { id: 'standard-tier' }, cloudaicompanionProject: 'scripted' }));
    } else response.writeHead(404, { 'content-type': 'application/json' }).end('{"error":{"message":"not scripted"}}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
