import type { Readable, Writable } from 'node:stream';
import * as v from 'valibot';
import { accountEnvOf } from '../../agents/access.ts';
import type { AgentDefinition, AgentLogin } from '../../agents/definition.ts';
import { execInSandbox } from '../../exec/collect.ts';
import type { Operation } from '../../progress.ts';
import type { SandboxRecord } from '../../records/record.ts';
import { SandboxError } from '../../shared/errors.ts';
import { INSIDE } from '../../shared/layout.ts';
import { GATEWAY_PORT, PLACEHOLDER, type ProviderId } from '../providers.ts';
import { forwardCallback, parseLoginPage } from './callback.ts';
import { withLoginSandbox } from './sandbox.ts';
import { type Login, SUBSCRIPTIONS, type Subscription, token } from './subscriptions.ts';
import { saveLogin } from './tokens.ts';

/** The CLI's home while it logs in: empty, and in memory. */
const HOME = '/dev/shm/login';
const PAGE = '/dev/shm/login-page';
const SANDBOX_OWN = [PLACEHOLDER, `:${GATEWAY_PORT}/`, INSIDE.home];
const MAX_FILE_BYTES = 256 * 1024;

/** Gives the CLI a browser that only notes the page. Gemini CLI tries one only with a display, and a person. */
const WITH_BROWSER = `
mkdir -p ~/browser ${HOME}
printf '#!/bin/sh\\necho "$1" > ${PAGE}.new && mv ${PAGE}.new ${PAGE}\\n' > ~/browser/xdg-open
chmod +x ~/browser/xdg-open
export BROWSER="$HOME/browser/xdg-open" PATH="$HOME/browser:$PATH" DISPLAY=:none
export HOME=${HOME}
unset CI DEBIAN_FRONTEND
cd && exec env "$@"`;

export interface LoginOptions extends Operation {
  /** The vendor's CLI may ask for a code. */
  stdin?: Readable;
  output: Writable;
  /** Opens the vendor's page. The host's `port` leads into the sandbox by then. */
  onPage(page: { url: string; port: number }): void;
}

/** How an agent logs in, and to what. */
export function loginOf(agent: AgentDefinition): { provider: ProviderId; steps: AgentLogin; vendor: Subscription } {
  const { subscription: provider, login: steps } = agent;
  const vendor = provider && SUBSCRIPTIONS[provider];
  if (provider && steps && vendor) return { provider, steps, vendor };
  const hint = 'Give it an API key, in your shell or with key_command under [credentials].';
  throw new SandboxError('NO_LOGIN', `${agent.title} has no login that sandboxes can share.`, hint);
}

/** Runs the vendor's login to its end, while its browser callback is passed in. */
async function runLogin(
  record: SandboxRecord,
  agent: AgentDefinition,
  options: LoginOptions,
): Promise<{ exitCode: number; login?: Login }> {
  const { steps } = loginOf(agent);
  const over = new AbortController();
  const signal = AbortSignal.any([over.signal, ...(options.signal ? [options.signal] : [])]);
  const waitForPage = ['sh', '-c', `until [ -e ${PAGE} ]; do sleep 0.1; done; cat ${PAGE}`];
  const browsing = execInSandbox(record, { argv: waitForPage, signal, maxOutputBytes: 16_384 })
    .then(async ({ stdout }) => {
      const page = parseLoginPage(stdout, steps.pageHosts);
      const stop = await forwardCallback(record, page.port);
      options.onPage(page);
      return stop;
    })
    .catch((error) => over.abort(error));
  // With the gateway's placeholders the CLI would think itself logged in, and its folder must be the empty one.
  const inTheWay = Object.entries(agent.env).filter(([, value]) => SANDBOX_OWN.some((own) => value.includes(own)));
  const names = [...inTheWay.map(([name]) => name), ...Object.keys(accountEnvOf(agent, record.config))];
  const unset = names.flatMap((name) => ['-u', name]);
  const show = (chunk: Buffer): void => void options.output.write(chunk);
  try {
    const argv = ['sh', '-c', WITH_BROWSER, 'sh', ...unset, ...steps.argv];
    const { exitCode } = await execInSandbox(record, {
      argv,
      signal,
      stdin: options.stdin,
      onStdout: show,
      onStderr: show,
    });
    // The CLI's exit can overtake its last page, so the browser is cut off only after this.
    return { exitCode, login: await takeLogin(record, agent) };
  } finally {
    over.abort();
    (await browsing)?.();
  }
}

async function takeLogin(record: SandboxRecord, agent: AgentDefinition): Promise<Login | undefined> {
  const { steps, vendor } = loginOf(agent);
  const read = async (argv: string[]): Promise<string> =>
    (await execInSandbox(record, { argv, maxOutputBytes: MAX_FILE_BYTES, timeoutMs: 30_000 })).stdout;
  const file = await read(['cat', `${HOME}/${steps.credentialFile}`]);
  const login = v.safeParse(v.pipe(v.string(), v.parseJson(), vendor.file), file);
  if (!login.success) return undefined;
  if (!steps.clientScript) return login.output;
  const lines = (await read(['sh', '-c', steps.clientScript])).trim().split('\n');
  const client = v.safeParse(v.strictTuple([token, token]), lines);
  if (!client.success) return undefined;
  return { ...login.output, client: { client_id: client.output[0], client_secret: client.output[1] } };
}

/** Runs the vendor's own login in a sandbox, and keeps its tokens, and nothing else, for the gateway. */
export async function logIn(agent: AgentDefinition, options: LoginOptions): Promise<void> {
  const { provider } = loginOf(agent);
  await withLoginSandbox(agent, { signal: options.signal, onProgress: options.onProgress }, async (record) => {
    const { exitCode, login } = await runLogin(record, agent, options);
    // A CLI may fail at some later step, with the login done.
    if (login) return saveLogin(provider, login);
    const what = exitCode === 0 ? 'left no subscription that can be shared' : `exited with code ${exitCode}`;
    const hint = 'Try again, or use an API key. An earlier login, if any, is still in place.';
    throw new SandboxError('LOGIN_FAILED', `${agent.title}'s login ${what}.`, hint);
  });
}
