// The registry, through the local engine and so with the user's own login.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { streamEngine } from '../../image/stream.ts';
import type { Operation, ProgressEvent } from '../../progress.ts';
import { SandboxError } from '../../shared/errors.ts';
import { ENGINE_TIMEOUT_MS } from '../container/manage.ts';
import { engineRun } from '../engine-cli.ts';
import type { Engine } from '../types.ts';

const LOOKUP_TIMEOUT_MS = 60_000;
const PULL_TIMEOUT_MS = 30 * 60_000;
const LOCAL = { timeoutMs: ENGINE_TIMEOUT_MS };

interface Manifest {
  Descriptor: { digest: string; platform?: { os: string } };
}

/** As Docker's daemon does, both clients are let speak plain HTTP to this machine, and to no other. */
function loopbackFlag(tag: string, flag: string): string[] {
  return /^(localhost|127\.0\.0\.1)[:/]/.test(tag) ? [flag] : [];
}

/** The name by which nodes can pull the image that the registry has under a tag. */
export async function lookUp(builder: Engine, tag: string, { signal }: Operation): Promise<string | undefined> {
  if (builder.backend === 'podman') {
    // Podman can ask only by pulling, and then does not tell the registry's digest from its own.
    const pull = ['pull', '--quiet', ...loopbackFlag(tag, '--tls-verify=false'), tag];
    if ((await engineRun(builder, pull, { signal, allowFailure: true, timeoutMs: PULL_TIMEOUT_MS })).exitCode !== 0)
      return undefined;
    await engineRun(builder, ['rmi', tag], { ...LOCAL, allowFailure: true });
    return tag;
  }
  const args = ['manifest', 'inspect', '--verbose', ...loopbackFlag(tag, '--insecure'), tag];
  const { exitCode, stdout } = await engineRun(builder, args, {
    signal,
    allowFailure: true,
    timeoutMs: LOOKUP_TIMEOUT_MS,
  });
  const manifests: Manifest[] = exitCode === 0 ? [JSON.parse(stdout)].flat() : [];
  const found = manifests.find(({ Descriptor }) => Descriptor.platform?.os === 'linux');
  return found && `${tag}@${found.Descriptor.digest}`;
}

/** Pushes a local image under a tag, and gives its name with its digest. */
export async function push(builder: Engine, id: string, tag: string, operation: Operation): Promise<string> {
  const { signal } = operation;
  operation.onProgress?.({ type: 'step', message: `Pushing the image to ${tag}` });
  let found: string | undefined;
  const onProgress = (event: ProgressEvent): void => {
    found = /digest: (sha256:\w+)/.exec(event.message)?.[1] ?? found;
    operation.onProgress?.(event);
  };
  const folder = mkdtempSync(join(tmpdir(), 'agent-infra-'));
  const file = join(folder, 'digest');
  const podman = builder.backend === 'podman';
  try {
    await engineRun(builder, ['tag', id, tag], LOCAL);
    const flags = podman ? [`--digestfile=${file}`, ...loopbackFlag(tag, '--tls-verify=false')] : [];
    const log = await streamEngine(builder, ['push', ...flags, tag], { signal, onProgress });
    if (podman && !log) found = readFileSync(file, 'utf8').trim();
    if (found && !log) return `${tag}@${found}`;
    const hint = `Check \`kubernetes.registry\`, and your login: \`${builder.backend} login ${tag.split('/')[0]}\`.`;
    throw new SandboxError('IMAGE_PUSH_FAILED', `${tag} could not be pushed:\n${log ?? 'No digest came back.'}`, hint);
  } finally {
    rmSync(folder, { recursive: true, force: true });
    // The name would keep the local copy from ever being pruned.
    await engineRun(builder, ['rmi', '--no-prune', tag], { ...LOCAL, allowFailure: true });
  }
}
