import { createHash } from 'node:crypto';
import { join } from 'node:path';

export const ENGINE_NAMES = ['docker', 'podman', 'podman-rootless', 'bubblewrap'] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];
export type Env = Record<string, string>;

export interface TestEngine {
  name: EngineName;
  backend: 'docker' | 'podman' | 'bubblewrap';
  /** The variables that point its client at it. */
  env: Env;
  /** Whether the set-up made it, and so may fill it with stand-ins. */
  own?: boolean;
  /** Whom to run as, where that is not the current user. */
  user?: { uid: number; gid: number };
  /** A copy of the package that this user can read. */
  packageRoot?: string;
}

/** What the set-up hands to the tests. */
export interface Machine {
  /** PATH, and the CA, proxy and registry settings without credentials. */
  env: Env;
  engines: TestEngine[];
  /** What is tried first for a base image. */
  images: 'pull' | 'stand-in';
  /** Whether what cannot be set up fails the run, as in CI. */
  strict: boolean;
}

export const MACHINE_VARIABLE = 'AGENT_INFRA_TEST_MACHINE';
export const checkout = join(import.meta.dirname, '../..');
export const isRoot = process.getuid?.() === 0;

const checkoutId = createHash('sha256').update(checkout).digest('hex').slice(0, 8);
/** Shared by the machine's checkouts. It and the next two are used only as root. */
export const cacheFolder = '/var/cache/ai-test';
/** Engine data, kept between runs so that images are built once. */
export const dataFolder = join(cacheFolder, checkoutId);
/** Short, since socket paths are limited, and gone after a reboot, as engines expect. */
export const runFolder = join('/run/ai-test', checkoutId);

export function machine(): Machine {
  const text = process.env[MACHINE_VARIABLE];
  if (!text) throw new Error('The engines have not been started. Run this through vitest or call startMachine().');
  return JSON.parse(text);
}

export function engineNamed(name: EngineName): TestEngine {
  const engine = machine().engines.find((each) => each.name === name);
  if (!engine) throw new Error(`${name} was not started. Add it to AGENT_INFRA_TEST_ENGINES.`);
  return engine;
}
