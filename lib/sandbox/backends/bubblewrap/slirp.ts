import { type ChildProcess, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import type { Operation } from '../../progress.ts';
import { SandboxError, unlessMissing } from '../../shared/errors.ts';
import { printable } from '../../shared/text.ts';
import { findProgram } from '../programs.ts';
import type { Plan } from '../types.ts';

// Sharing the host's network namespace would expose its loopback services and abstract sockets (X11, D-Bus), and
// sandboxes' ports would clash. So a sandbox keeps its own, and slirp4netns carries its packets.

/** Goes before the launcher. slirp4netns could not enter a namespace of bwrap's, which nests its user namespaces. */
export const OWN_NETWORK = ['unshare', '--user', '--map-root-user', '--net'];
/** The launcher holds this descriptor open, and slirp4netns ends when it closes. */
export const LIFELINE_FD = 6;

/** The slirp4netns for a plan that wants a network. */
export function slirpFor(plan: Plan, { onProgress }: Operation): string | undefined {
  if (!plan.network) return undefined;
  const program = findProgram('slirp4netns');
  const message =
    'Only programs that use the proxy have a network. For the others, install slirp4netns and restart the sandbox.';
  if (!program) onProgress?.({ type: 'notice', message });
  return program;
}

/** slirp4netns passes queries to the host's resolver. */
export function resolverSettings(): string {
  const host = unlessMissing(() => readFileSync('/etc/resolv.conf', 'utf8')) ?? '';
  return ['nameserver 10.0.2.3', ...(host.match(/^(search|domain)\s.*/gm) ?? []), ''].join('\n');
}

/** Connects the launcher's network namespace, and returns once it has a route. */
export async function attachSlirp(program: string, launcher: ChildProcess): Promise<void> {
  const flags = ['--configure', '--mtu=65520', '--disable-host-loopback', '--enable-seccomp'];
  // As root it would mount its own /tmp with no user namespace in between, and that can propagate to the host.
  if (process.getuid?.() !== 0) flags.push('--enable-sandbox');
  const slirp = spawn(program, [...flags, '--ready-fd=3', '--exit-fd=4', `${launcher.pid}`, 'tap0'], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', launcher.stdio.at(LIFELINE_FD) as Duplex],
  });
  let words = '';
  slirp.stderr?.on('data', (chunk) => {
    words += chunk;
  });
  const ready = await new Promise((resolve, reject) => {
    slirp.stdio[3]?.once('data', () => resolve(true));
    slirp.on('error', reject).on('close', () => resolve(false));
  });
  for (const stream of slirp.stdio) stream?.destroy();
  slirp.unref();
  if (ready) return;
  const hint = 'Check that you can open /dev/net/tun, or set network.mode = "allowlist".';
  throw new SandboxError('ENGINE_FAILED', `slirp4netns failed: ${printable(words.trim(), { multiline: true })}`, hint);
}
