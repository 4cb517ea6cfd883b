import { codeOf, SandboxError } from '../shared/errors.ts';
import { withSafePath } from '../shared/host-paths.ts';
import { type RunOptions, type RunResult, run } from '../shared/run.ts';
import { printable } from '../shared/text.ts';
import { colimaCommand, colimaProfile } from './colima.ts';
import type { BackendName, Engine } from './types.ts';

/** As much of an engine as it takes to call it. */
export type EngineClient = Pick<Engine, 'backend' | 'binary' | 'env'>;

/** The variables that decide which daemon or store a client works on. */
export const ENDPOINT_VARIABLES: Record<BackendName, string[]> = {
  docker: [
    'DOCKER_HOST',
    'DOCKER_CONTEXT',
    'DOCKER_CERT_PATH',
    'DOCKER_TLS',
    'DOCKER_TLS_VERIFY',
    'CONTAINERD_ADDRESS',
    'CONTAINERD_NAMESPACE',
  ],
  podman: [
    'CONTAINER_HOST',
    'CONTAINER_CONNECTION',
    'CONTAINER_SSHKEY',
    'CONTAINERS_CONF',
    'CONTAINERS_CONF_OVERRIDE',
    'CONTAINERS_STORAGE_CONF',
    'STORAGE_DRIVER',
    'STORAGE_OPTS',
    'XDG_DATA_HOME',
  ],
  host: [],
  bubblewrap: [],
  kubernetes: ['KUBECONFIG'],
};

/** What the clients print when they cannot reach the daemon. It starts a line, unlike the same words in a build's log. */
const UNREACHABLE =
  /^(?:docker: |error: )?(?:cannot connect to (?:the docker daemon|podman)|failed to connect to the docker api|unable to connect to podman|error during connect|(?:got )?permission denied while trying to connect).*/im;

/** The environment for the engine's client: the caller's, with the endpoint that the engine was found at. */
export function engineEnv(engine: EngineClient, base: NodeJS.ProcessEnv = process.env): NodeJS.ProcessEnv {
  const env = { ...withSafePath(base) };
  for (const name of ENDPOINT_VARIABLES[engine.backend]) delete env[name];
  return { ...env, ...engine.env };
}

function howToStart({ backend, env }: EngineClient, cause: string): string {
  const host = env.DOCKER_HOST ?? '';
  if (/\bssh\b/.test(cause)) return 'Check that `ssh` logs in there with no prompt, and that `docker ps` works there';
  if (/permission denied/i.test(cause) && backend === 'docker') {
    return 'Join the docker group (`sudo usermod -aG docker $USER`, then log in again), or use rootless Docker';
  }
  if (backend === 'podman') {
    return process.platform === 'linux' ? 'Check Podman with `podman info`' : 'Start it with `podman machine start`';
  }
  const profile = colimaProfile({ env });
  if (profile) return `Start it with \`${colimaCommand('start', profile).join(' ')}\``;
  if (host.includes('.orbstack')) return 'Start it with `orb start`';
  if (process.platform !== 'linux' || host.includes('/desktop/')) return 'Start Docker Desktop, or your Docker VM';
  if (host && !/^unix:\/\/(\/var)?\/run\//.test(host))
    return 'Start that daemon, or check DOCKER_HOST and `docker context ls`';
  return `Start it with \`${host.includes('/run/user/') ? 'systemctl --user' : 'sudo systemctl'} start docker\``;
}

export function engineDown(engine: EngineClient, cause: string): SandboxError {
  // Docker's client buries ssh's own words under an address that it made up.
  const words = cause.replace(/^.*\[ssh .*?(\S+) docker system dial-stdio\].*?stderr=/, 'ssh $1: ');
  const message = `${engine.backend} does not answer: ${printable(words.trim())}`;
  return new SandboxError('ENGINE_DOWN', message, `${howToStart(engine, cause)}, then run the command again.`);
}

/**
 * Runs the engine's client against its pinned endpoint. An engine that cannot be reached is ENGINE_DOWN even with
 * `allowFailure`, so that no caller takes it for a missing container or image.
 */
export async function engineRun(
  engine: EngineClient,
  args: readonly string[],
  options: RunOptions = {},
): Promise<RunResult> {
  const env = engineEnv(engine, options.env);
  const result = await run(engine.binary, args, { ...options, env, allowFailure: true }).catch((error: unknown) => {
    if (codeOf(error) !== 'COMMAND_TIMEOUT') throw error;
    throw engineDown(engine, `\`${args[0]}\` took more than ${options.timeoutMs} ms`);
  });
  if (result.exitCode === 0) return result;
  const unreachable = UNREACHABLE.exec(result.stderr);
  if (unreachable) throw engineDown(engine, unreachable[0]);
  if (options.allowFailure) return result;
  throw engineFailed(engine, args, result);
}

/** The error for a command that the engine refused. */
export function engineFailed(engine: EngineClient, args: readonly string[], result: RunResult): SandboxError {
  const words = printable(result.stderr.trim(), { multiline: true }) || `exit code ${result.exitCode}`;
  const hint = 'Check the engine with `ai sandbox doctor`; --verbose shows the whole command.';
  return new SandboxError('ENGINE_FAILED', `${engine.backend} ${args[0]} failed: ${words}`, hint);
}
