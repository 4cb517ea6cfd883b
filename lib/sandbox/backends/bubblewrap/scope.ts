import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../shared/run.ts';
import { PROBE_TIMEOUT_MS } from '../probe-cache.ts';
import { findProgram } from '../programs.ts';
import type { Engine, Limits } from '../types.ts';

/** Wraps a command in a systemd user scope that has the limits. systemd may expand `$` in it, so it has none. */
export function inScope({ cpus, memory, pids }: Limits, command: string[]): string[] {
  const properties = [
    ...(cpus ? [`CPUQuota=${Math.max(1, Math.round(cpus * 100))}%`] : []),
    ...(memory ? [`MemoryMax=${memory}`, 'MemorySwapMax=0'] : []),
    ...(pids ? [`TasksMax=${pids}`] : []),
  ];
  if (properties.length === 0) return command;
  // Unless the scope is delegated, systemd stops all of it when one process runs out of memory.
  const flags = [...properties, 'Delegate=yes'].map((property) => `--property=${property}`);
  return [
    findProgram('systemd-run') ?? 'systemd-run',
    '--user',
    '--scope',
    '--quiet',
    '--collect',
    ...flags,
    '--',
    ...command,
  ];
}

/** Where the user's systemd listens, if there is one. */
export function managerSocket(): string | undefined {
  const socket = process.env.XDG_RUNTIME_DIR && join(process.env.XDG_RUNTIME_DIR, 'systemd/private');
  return socket && existsSync(socket) ? socket : undefined;
}

/** systemd accepts limits that it cannot apply, so this starts a scope and reads what the kernel made of them. */
export async function probeScope(folder: string, signal?: AbortSignal): Promise<Pick<Engine, 'enforces' | 'env'>> {
  const none = { enforces: { cpus: false, memory: false, pids: false }, env: {} };
  if (!managerSocket()) return none;
  const script = 'cd "/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup)" && grep -H . cpu.max memory.max pids.max';
  writeFileSync(join(folder, 'limits.sh'), script);
  const [file = '', ...args] = inScope({ cpus: 1, memory: 2 ** 28, pids: 99 }, ['/bin/sh', 'limits.sh']);
  const options = { cwd: folder, signal, timeoutMs: PROBE_TIMEOUT_MS, allowFailure: true };
  const result = await run(file, args, options).catch(() => signal?.throwIfAborted());
  if (!result?.stdout) return none;
  const has = (line: string): boolean => result.stdout.includes(line);
  return {
    enforces: { cpus: has('cpu.max:100000 '), memory: has(`memory.max:${2 ** 28}`), pids: has('pids.max:99') },
    env: { XDG_RUNTIME_DIR: process.env.XDG_RUNTIME_DIR ?? '' },
  };
}
