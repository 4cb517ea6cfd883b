import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { SandboxError } from '../../shared/errors.ts';
import type { PushRequest, PushResult } from '../../shared/remote-protocol.ts';
import { run } from '../../shared/run.ts';
import { records } from '../../shared/text.ts';
import { hostGit } from './long-call.ts';

/** Options that need nothing of the host: git inside applies them, or they only change what is printed. */
const HARMLESS = /^(verbosity|progress|followtags|filter|object-format|atomic|force-if-includes|from-promisor)$/;
const HISTORY = /^(depth|deepen-since|deepen-not)$/;

/** How many refs or objects fit in one call. */
const MAX_WANTED = 10_000;

interface Session {
  remote: string;
  dryRun: boolean;
  /** Whether `--force-with-lease` was given. Git has checked the lease against our list by then. */
  leased: boolean;
  /** The remote's refs, as git was told them. */
  refs: string[];
}

async function revParse(...args: string[]): Promise<string> {
  return (await run('git', ['rev-parse', ...args])).stdout.trim();
}

function setOption(session: Session, name: string, value?: string): string {
  if (name === 'dry-run') session.dryRun = value === 'true';
  else if (name === 'cas') session.leased = true;
  else if (HISTORY.test(name)) {
    const hint = 'Deepen it there, then make the sandbox again.';
    throw new SandboxError('REMOTE_REFUSED', "The depth of history is the host's.", hint);
  } else if (!HARMLESS.test(name)) return 'unsupported';
  return 'ok';
}

async function list(session: Session, forPush: boolean): Promise<string[]> {
  const { remote } = session;
  // Git marks a partial clone's fetch of missing objects with this setting. It needs no refs, and there may be many.
  const lazy = /'fetch\.negotiationAlgorithm'?='?noop'/.test(process.env.GIT_CONFIG_PARAMETERS ?? '');
  session.refs = lazy ? [] : records(await text((await hostGit.open('remote.list', { remote, forPush })).stream));
  return [`:object-format ${await revParse('--show-object-format')}`, ...session.refs];
}

async function push({ remote, dryRun, leased, refs }: Session, refspec: string): Promise<string> {
  const [, plus, source, ref = ''] = /^(\+?)(.*):([^:]*)$/.exec(refspec) ?? [];
  const commit = source ? await revParse('--verify', '--end-of-options', source) : '';
  const replaces = plus || leased ? refs.find((line) => line.endsWith(` ${ref}`))?.split(' ')[0] : undefined;
  const request: PushRequest = { remote, ref, commit, replaces, dryRun };
  const { refused, messages } = await hostGit.call<PushResult>('remote.push', request);
  process.stderr.write(messages);
  return refused ? `error ${ref} ${refused}` : `ok ${ref}`;
}

/** Speaks gitremote-helpers(7). No objects pass here: the host fetches into the store that this side borrows. */
export async function runRemoteHelper([remote = '']: string[]): Promise<void> {
  const session: Session = { remote, dryRun: false, leased: false, refs: [] };
  const say = (lines: string[]): unknown => process.stdout.write(lines.map((line) => `${line}\n`).join(''));
  const wanted: [id: string, name: string][] = [];
  const refspecs: string[] = [];
  for await (const line of createInterface({ input: process.stdin })) {
    const [command, first = '', second] = line.split(' ');
    if (command === 'capabilities') say(['option', 'fetch', 'push', 'object-format', '']);
    else if (command === 'option') say([setOption(session, first, second)]);
    else if (command === 'list') say([...(await list(session, first === 'for-push')), '']);
    else if (command === 'fetch') wanted.push([first, second ?? first]);
    else if (command === 'push') refspecs.push(line.slice('push '.length));
    // An empty line ends a batch, or else the conversation.
    else if (wanted.length > 0) {
      while (wanted.length > 0) await hostGit.call('remote.fetch', { remote, wanted: wanted.splice(0, MAX_WANTED) });
      say(['']);
    } else if (refspecs.length > 0) {
      for (const refspec of refspecs.splice(0)) say([await push(session, refspec)]);
      say(['']);
    } else return;
  }
}
