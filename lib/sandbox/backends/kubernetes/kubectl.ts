import { createInterface } from 'node:readline';
import { type Duplex, PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, SandboxError } from '../../shared/errors.ts';
import { type RunOptions, type RunResult, run } from '../../shared/run.ts';
import { printable } from '../../shared/text.ts';
import { streamOf } from '../command-stream.ts';
import { type EngineClient, engineEnv } from '../engine-cli.ts';
import type { Instance } from '../types.ts';
import { CONTAINER } from './manifests.ts';

/** In `Engine.env`, so that two namespaces are two engines. They reach kubectl as flags. */
export const CONTEXT = 'AGENT_INFRA_KUBE_CONTEXT';
export const NAMESPACE = 'AGENT_INFRA_KUBE_NAMESPACE';

export const CALL_TIMEOUT_MS = 30_000;
const REWATCH_MS = 500;
/** The answers of a server that works, and has judged the request. */
const REFUSED =
  /^Error from server \((NotFound|AlreadyExists|Conflict|Forbidden|Invalid|BadRequest)\)|^The \w+ ".*" is invalid/m;

type Kind = 'pods' | 'persistentvolumeclaims' | 'events' | 'networkpolicies';
export type Query = Record<string, string>;

export function placeOf({ env }: EngineClient): string {
  return `namespace ${env[NAMESPACE]} of ${env[CONTEXT]}`;
}

function pinnedArgs({ env }: EngineClient, args: string[]): string[] {
  return [`--context=${env[CONTEXT]}`, `--namespace=${env[NAMESPACE]}`, ...args];
}

/** What kubectl said, without its own log and the words that only name the request. */
export function wordsOf({ stderr, exitCode }: RunResult): string {
  const lines = stderr.split('\n').filter((line) => line && !/^[IWE]\d{4} /.test(line));
  const text = lines.map((line) => line.replace(/^Error from server \(\w+\): (error when creating "STDIN": )?/, ''));
  return printable(text.join('\n'), { multiline: true }) || `kubectl ended with ${exitCode}`;
}

function clusterDown(engine: EngineClient, cause: string): SandboxError {
  const check = `kubectl --context ${engine.env[CONTEXT]} version`;
  const hint = `Check your connection and your sign-in with \`${check}\`, then run the command again.`;
  return new SandboxError('ENGINE_DOWN', `The cluster does not answer: ${cause}`, hint);
}

export function refusal(engine: EngineClient, result: RunResult): SandboxError {
  const words = wordsOf(result);
  const message = `The cluster refused, in ${placeOf(engine)}: ${words}`;
  if (/(exceeded|failed) quota|usage per \w+ is/.test(words)) {
    const hint =
      'Stop a sandbox, or lower [limits] or `kubernetes.storage`. Removed ones hold volumes until `prune --trash`.';
    return new SandboxError('QUOTA_EXCEEDED', message, hint);
  }
  const hint = 'Check the [kubernetes] settings. `ai sandbox doctor` names any permission that you lack.';
  return new SandboxError('CLUSTER_REFUSED', message, hint);
}

/** Gives a success or the server's refusal. Any other failure is ENGINE_DOWN, so none passes for a missing pod. */
export async function attempt(engine: EngineClient, args: string[], options: RunOptions = {}): Promise<RunResult> {
  const all = { timeoutMs: CALL_TIMEOUT_MS, ...options, env: engineEnv(engine), cwd: '/', allowFailure: true };
  const result = await run(engine.binary, pinnedArgs(engine, args), all).catch((error: unknown) => {
    throw codeOf(error) === 'COMMAND_TIMEOUT' ? clusterDown(engine, `${all.timeoutMs} ms have passed`) : error;
  });
  if (result.exitCode === 0 || REFUSED.test(result.stderr)) return result;
  throw clusterDown(engine, wordsOf(result));
}

export async function kubectl(engine: EngineClient, args: string[], options?: RunOptions): Promise<string> {
  const result = await attempt(engine, args, options);
  if (result.exitCode !== 0) throw refusal(engine, result);
  return result.stdout;
}

/** With a path of our own, kubectl makes one request and no discovery. */
function rawArgs({ env }: EngineClient, kind: Kind, query: Query): string[] {
  const group = kind === 'networkpolicies' ? 'apis/networking.k8s.io' : 'api';
  return ['get', `--raw=/${group}/v1/namespaces/${env[NAMESPACE]}/${kind}?${new URLSearchParams(query)}`];
}

export async function list<T>(engine: EngineClient, kind: Kind, query: Query = {}): Promise<T[]> {
  return JSON.parse(await kubectl(engine, rawArgs(engine, kind, query))).items;
}

/** Hears of each matching object and of every change, through restarts of the server. It ends only by throwing. */
export async function watch<T>(
  engine: EngineClient,
  kind: Kind,
  query: Query,
  hear: (object: T, deleted: boolean) => void,
  signal: AbortSignal,
): Promise<never> {
  for (let answered = Date.now(); ; await sleep(REWATCH_MS, undefined, { signal })) {
    const output = new PassThrough();
    createInterface(output).on('line', (line) => {
      if (signal.aborted) return;
      let event: { type: string; object: T };
      try {
        event = JSON.parse(line);
      } catch {
        // A line that the server's end cut short comes again with the next watch.
        return;
      }
      answered = Date.now();
      if (event.type !== 'ERROR') hear(event.object, event.type === 'DELETED');
    });
    // From any state, which may be an old one. On an older etcd, a watch from the latest fails until that kind changes.
    const args = rawArgs(engine, kind, { ...query, watch: '1', resourceVersion: '0' });
    const began = Date.now();
    await kubectl(engine, args, { output, signal, timeoutMs: undefined }).catch((error: unknown) => {
      if (Date.now() - began > CALL_TIMEOUT_MS) answered = Date.now();
      if (codeOf(error) !== 'ENGINE_DOWN' || Date.now() - answered > CALL_TIMEOUT_MS) throw error;
    });
  }
}

export function execArgs({ name }: Instance, command: string[], ...flags: string[]): string[] {
  return ['exec', name, `--container=${CONTAINER}`, ...flags, '--', ...command];
}

export function dialPod(engine: EngineClient, pod: Instance, command: string[]): Duplex {
  return streamOf(engine, pinnedArgs(engine, execArgs(pod, command, '--stdin')));
}
