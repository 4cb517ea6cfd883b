import { engineRun } from '../backends/engine-cli.ts';
import { PROBE_TIMEOUT_MS } from '../backends/probe-cache.ts';
import type { Engine, Mount } from '../backends/types.ts';
import type { Config } from '../config/types.ts';
import type { Feature } from '../features.ts';
import { SandboxError } from '../shared/errors.ts';
import { POLL_VARIABLE } from '../shared/layout.ts';
import type { WantedMount } from './mounts.ts';

export function policyMounts({ policy }: Config): WantedMount[] {
  return policy.mounts.map((mount) => ({ ...mount, label: 'policy.mounts' }));
}

/** `network.mode = "none"` wins, so that a profile can take the network away. */
export function engineNetworkOf({ policy, network }: Config): string | undefined {
  return network.mode === 'none' ? undefined : policy.engine_network;
}

function unsupported(what: string, { backend, remote }: Engine): SandboxError {
  const message = `${what} cannot be applied on ${backend}${remote ? ', which shares no files with this machine' : ''}.`;
  return new SandboxError('POLICY_UNSUPPORTED', message, 'Leave it out, or use a local Docker or Podman.');
}

async function checkNetwork(engine: Engine, name: string): Promise<void> {
  const args = ['network', 'inspect', '--format', '{{.Driver}}', name];
  const { exitCode, stdout } = await engineRun(engine, args, { timeoutMs: PROBE_TIMEOUT_MS, allowFailure: true });
  // By its driver, since the host's network has an id as well as a name.
  const isHost = name === 'host' || stdout.trim() === 'host';
  if (exitCode === 0 && !isHost) return;
  const why = isHost ? "is the host's own network" : `is not a network of ${engine.backend}`;
  const hint = `Make one with \`${engine.backend} network create\`, and name that.`;
  throw new SandboxError('BAD_ENGINE_NETWORK', `policy.engine_network: ${name} ${why}.`, hint);
}

/** Refuses a policy that the engine cannot apply. Gives the engine as it is to be used under that policy. */
export async function underPolicy(engine: Engine, config: Config): Promise<Engine> {
  const { mounts, oci_runtime, read_only_root } = config.policy;
  const network = engineNetworkOf(config);
  const containers = engine.backend === 'docker' || engine.backend === 'podman';
  if (engine.backend === 'host') {
    if (config.network.mode === 'none') throw unsupported('network.mode = "none"', engine);
    if (mounts.length > 0) throw unsupported('policy.mounts', engine);
    if (config.policy.read_only_workspace) throw unsupported('policy.read_only_workspace', engine);
  }
  if (engine.remote && mounts.length > 0) throw unsupported('policy.mounts', engine);
  if (!containers && network) throw unsupported('policy.engine_network', engine);
  if (!containers && oci_runtime) throw unsupported('policy.oci_runtime', engine);
  // On bubblewrap it always is read-only.
  if (!containers && read_only_root && engine.backend !== 'bubblewrap')
    throw unsupported('policy.read_only_root', engine);
  if (network) await checkNetwork(engine, network);
  // A runtime with a kernel of its own cannot connect to a mounted socket.
  return oci_runtime && !config.channel ? { ...engine, channel: 'exec' } : engine;
}

async function extraMounts(config: Config, engine: Engine): Promise<Mount[]> {
  if (config.policy.mounts.length === 0) return [];
  return (await import('./mounts.ts')).checkMounts(policyMounts(config), engine);
}

export const policyFeature: Feature = {
  async plan(config, engine) {
    if (config.policy.read_only_workspace) {
      const message = "A branch's own sandbox writes its worktree, so policy.read_only_workspace cannot apply to it.";
      const hint = 'Put it in a profile, and use that with `ai sandbox exec --profile`.';
      throw new SandboxError('POLICY_UNSUPPORTED', message, hint);
    }
    await extraMounts(config, engine);
    return undefined;
  },
  prepare: async ({ config, engine }) => ({
    mounts: await extraMounts(config, engine),
    ...(config.policy.oci_runtime && { env: { [POLL_VARIABLE]: '1' } }),
  }),
};
