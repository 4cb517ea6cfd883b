import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { forward } from '../network/forward.ts';
import { codeOf, SandboxError, toSandboxError } from '../shared/errors.ts';
import { run } from '../shared/run.ts';

const MAX_REDIRECTS_KEPT = 64;

/** The account whose token a host may be sent: github.com's, or that of the server which the user's GH_HOST names. */
export function accountFor(host: string, env: NodeJS.ProcessEnv): string | undefined {
  if (host === 'api.github.com' || host === 'uploads.github.com') return 'github.com';
  const own = env.GH_HOST?.toLowerCase();
  if (!own || own === 'github.com') return undefined;
  return [own, `api.${own}`, `uploads.${own}`].includes(host) ? own : undefined;
}

/** The token that gh on the host would use. */
async function tokenFor(account: string, env: NodeJS.ProcessEnv): Promise<string> {
  const enterprise = account !== 'github.com' && !account.endsWith('.ghe.com');
  const given = enterprise ? env.GH_ENTERPRISE_TOKEN || env.GITHUB_ENTERPRISE_TOKEN : env.GH_TOKEN || env.GITHUB_TOKEN;
  if (given?.trim()) return given.trim();
  try {
    return (await run('gh', ['auth', 'token', '--hostname', account], { env, timeoutMs: 30_000 })).stdout.trim();
  } catch (error) {
    if (codeOf(error) === 'COMMAND_TIMEOUT') throw error;
    const hint = 'Run `gh auth login` on the host, or set GH_TOKEN there.';
    throw new SandboxError('GITHUB_NO_TOKEN', `The host has no token for ${account}.`, hint);
  }
}

/** Answers in the API's own form, so that gh shows the words. */
function refuse(res: ServerResponse, status: number, error: unknown): void {
  const { message, hint } = toSandboxError(error);
  const body = JSON.stringify({ message: `agent-infra: ${message} ${hint}` });
  res.writeHead(status, { 'content-type': 'application/json' }).end(body);
}

/** Takes the plain HTTP that gh sends to its `http_unix_socket`, and passes it on over TLS with the user's token. */
export function githubServer(currentEnv: () => NodeJS.ProcessEnv): Server {
  /** Logs and release files are on other hosts. The very URLs that the API redirected to may be read, with no token. */
  const redirects: string[] = [];

  async function pass(req: IncomingMessage, res: ServerResponse): Promise<void> {
    const hostEnv = currentEnv();
    const url = new URL(`https://${req.headers.host}${req.url}`);
    const account = accountFor(url.host, hostEnv);
    if (!account && !(req.method === 'GET' && redirects.includes(url.href))) {
      const hint = 'For GitHub Enterprise, set GH_HOST on the host and restart the sandbox.';
      throw new SandboxError('GITHUB_HOST_REFUSED', `gh may not reach ${url.host}.`, hint);
    }
    await forward(req, res, {
      hostEnv,
      url,
      headers: { authorization: account && `token ${await tokenFor(account, hostEnv)}` },
      onFailure: (error) => refuse(res, 502, error),
      onResponse({ headers: { location } }): undefined {
        if (account && location && redirects.push(new URL(location, url).href) > MAX_REDIRECTS_KEPT) redirects.shift();
      },
    });
  }

  return createServer((req, res) => void pass(req, res).catch((error) => refuse(res, 403, error)));
}
