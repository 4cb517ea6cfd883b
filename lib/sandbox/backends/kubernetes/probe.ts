import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import type { Config } from '../../config/types.ts';
import type { Operation } from '../../progress.ts';
import { SandboxError } from '../../shared/errors.ts';
import { run } from '../../shared/run.ts';
import { records } from '../../shared/text.ts';
import { engineEnv } from '../engine-cli.ts';
import { fileIdentity, PROBE_TIMEOUT_MS, remembered } from '../probe-cache.ts';
import type { Engine } from '../types.ts';
import { CONTEXT, kubectl, NAMESPACE, wordsOf } from './kubectl.ts';

const GIB = 1024 ** 3;

/** Finds the context and the namespace in the user's kubeconfig, and asks that cluster its version. */
export function probeCluster(binary: string, settings: Config['kubernetes'], { signal }: Operation): Promise<Engine> {
  const files = records(process.env.KUBECONFIG || join(homedir(), '.kube/config'), delimiter).map((file) =>
    resolve(file),
  );
  const probe = async (): Promise<Engine> => {
    const client = { backend: 'kubernetes' as const, binary, env: { KUBECONFIG: files.join(delimiter) } };
    const args = ['config', 'view', '--minify', '--output=jsonpath={.contexts[0]}'];
    if (settings.context) args.push(`--context=${settings.context}`);
    const view = await run(binary, args, {
      env: engineEnv(client),
      signal,
      timeoutMs: PROBE_TIMEOUT_MS,
      allowFailure: true,
    });
    if (view.exitCode !== 0) {
      const hint = 'Name one of `kubectl config get-contexts` in `kubernetes.context`, or set KUBECONFIG.';
      throw new SandboxError('NO_CONTEXT', `No cluster to use in ${files.join(', ')}: ${wordsOf(view)}`, hint);
    }
    const { name, context } = JSON.parse(view.stdout);
    const env = { ...client.env, [CONTEXT]: name, [NAMESPACE]: settings.namespace ?? context.namespace ?? 'default' };
    const version = await kubectl({ ...client, env }, ['get', '--raw=/version'], {
      signal,
      timeoutMs: PROBE_TIMEOUT_MS,
    });
    return {
      ...client,
      env,
      version: JSON.parse(version).gitVersion.replace(/^v/, ''),
      channel: 'exec',
      remote: true,
      rootless: false,
      selinux: false,
      // A limit on processes is the kubelet's, for all its pods.
      enforces: { cpus: true, memory: true, pids: false },
      // The nodes are not ours to see. What fits is for the scheduler to say.
      capacity: { cpus: 4096, memory: 64 * 1024 * GIB },
      defaultLimits: { cpus: 2, memory: 4 * GIB },
    };
  };
  return remembered('kubernetes', [[binary, ...files].map(fileIdentity), settings.context, settings.namespace], probe);
}
