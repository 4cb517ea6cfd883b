import { SandboxError } from '../shared/errors.ts';
import { colimaCommand, colimaProfile } from './colima.ts';
import type { Engine, Limits } from './types.ts';

const DEFAULT_PIDS = 4096;
const MIB = 1024 ** 2;
const GIB = 1024 ** 3;
const KINDS = ['cpus', 'memory', 'pids'] as const;

export function gibibytes(bytes: number): string {
  return `${Number((bytes / GIB).toFixed(2))} GiB`;
}

function howToGrow(engine: Engine, asked: Limits): string {
  const cpus = Math.ceil(Math.max(asked.cpus ?? 0, engine.capacity.cpus));
  // A VM's kernel keeps some of its memory, so one of exactly the limit's size is too small.
  const memory = Math.max(Math.ceil((asked.memory ?? 0) / GIB) + 1, Math.ceil(engine.capacity.memory / GIB));
  const profile = colimaProfile(engine);
  if (profile) {
    const [stop, start] = ['stop', 'start'].map((verb) => colimaCommand(verb, profile).join(' '));
    return `Lower the limit, or resize the VM: \`${stop} && ${start} --cpu ${cpus} --memory ${memory}\`.`;
  }
  return process.platform === 'linux' ? 'Lower the limit.' : "Lower the limit, or give the engine's VM more.";
}

export function howToEnforce({ backend, rootless }: Engine): string {
  if (backend === 'kubernetes') return "Only the kubelet's own `podPidsLimit` bounds a pod's processes";
  if (backend === 'bubblewrap') return 'Limits on bubblewrap need cgroup v2 and a systemd user session';
  return rootless
    ? 'A rootless engine needs cgroup v2, with that controller delegated to your user'
    : 'The kernel needs that cgroup controller turned on';
}

/** The limits of a sandbox for which none are set, on a machine with that much memory. */
export function defaultLimits(machineMemory: number): { memory: number; pids: number } {
  return { memory: Math.floor(machineMemory / 2 / MIB) * MIB, pids: DEFAULT_PIDS };
}

/** The limits to start a sandbox with: those asked for, and defaults where the engine can enforce them. */
export function resolveLimits(engine: Engine, asked: Limits): Limits {
  const { backend, capacity, enforces } = engine;
  const defaults: Limits = engine.defaultLimits ?? defaultLimits(capacity.memory);
  const limits: Limits = {};
  for (const kind of KINDS) {
    const value = asked[kind] ?? defaults[kind];
    if (enforces[kind] && value !== undefined) limits[kind] = value;
    else if (asked[kind] !== undefined) {
      const hint = `${howToEnforce(engine)}. Otherwise leave the limit out, or choose another backend.`;
      throw new SandboxError('LIMIT_UNSUPPORTED', `${backend} cannot enforce a limit on ${kind} here.`, hint);
    }
  }
  const tooLarge = (limit: string, available: string | number): SandboxError =>
    new SandboxError(
      'LIMIT_TOO_LARGE',
      `The limit is ${limit}, but ${backend} has ${available}.`,
      howToGrow(engine, asked),
    );
  if (limits.cpus && limits.cpus > capacity.cpus) throw tooLarge(`${limits.cpus} CPUs`, capacity.cpus);
  if (limits.memory && limits.memory > capacity.memory) {
    throw tooLarge(`${gibibytes(limits.memory)} of memory`, gibibytes(capacity.memory));
  }
  return limits;
}
