import type { IncomingHttpHeaders } from 'node:http';
import { SandboxError } from '../shared/errors.ts';
import type { Call, Headers } from './apis/api.ts';
import type { ProviderId } from './providers.ts';

/**
 * Only these pass. A list of what to drop could not be complete: companies' gateways and Google's front end take
 * headers and parameters that change the method, the account or the server that the key is sent on to.
 */
const HEADERS =
  /^(accept|content-(type|encoding)|user-agent|anthropic-(version|beta|dangerous-direct-browser-access)|x-app|openai-beta|originator|version|(session|thread|conversation)[-_]id|x-client-request-id|x-goog-api-client|x-amzn-bedrock-[\w-]+|x-(stainless|claude-code|codex|openai)-[\w-]+)$/;
const PARAMETERS = /^(beta|alt|api-version|client_version|limit|after_id|before_id|pageSize|pageToken)$/;

/** Splits a request into the provider that it names and the call, as it came: no path is decoded or resolved. */
export function parseRequest(
  served: readonly ProviderId[],
  { method = '', url = '', headers }: { method?: string; url?: string; headers: IncomingHttpHeaders },
): { provider: ProviderId; call: Omit<Call, 'body'> } {
  const [, name, path = '', search] = /^\/(\w+)(\/[^?]*)?(?:\?(.*))?$/.exec(url) ?? [];
  const provider = served.find((id) => id === name);
  if (!provider) {
    const message = `This sandbox's gateway serves ${served.join(', ') || 'no provider'}, for the agents in its \`tools\`.`;
    throw new SandboxError(
      'GATEWAY_REFUSED',
      message,
      'On the host, add the agent to `tools` and rebuild the sandbox.',
    );
  }
  const query = new URLSearchParams([...new URLSearchParams(search)].filter(([key]) => PARAMETERS.test(key)));
  const passed = Object.entries(headers).filter(([key]) => HEADERS.test(key));
  return { provider, call: { method, path, query, headers: Object.fromEntries(passed) as Headers } };
}

export function requireModelCall(calls: readonly RegExp[], { method, path }: Pick<Call, 'method' | 'path'>): void {
  if (calls.some((pattern) => pattern.test(`${method} ${path}`))) return;
  const message = `The gateway passes only model calls, and ${method} ${path.slice(0, 200)} is not one.`;
  throw new SandboxError('GATEWAY_REFUSED', message, 'Use the rest of the API from the host.');
}
