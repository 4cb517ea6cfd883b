import { execa } from 'execa';
import { isolatedEnvironment } from '../environment.ts';
import { machine, type TestEngine } from '../machine.ts';

export interface StartedEngine {
  engine: TestEngine;
  stop?: () => Promise<void>;
}

/** Runs the engine's own client, outside any world, and returns its output. */
export async function client(engine: TestEngine, args: string[]): Promise<string> {
  const env = isolatedEnvironment(machine(), engine.env.XDG_RUNTIME_DIR ?? '/nonexistent', engine);
  return (await execa(engine.backend, args, { ...engine.user, env, extendEnv: false, cwd: '/', stdin: 'ignore' }))
    .stdout;
}

export function succeeds(promise: Promise<unknown>): Promise<boolean> {
  return promise.then(
    () => true,
    () => false,
  );
}

/** Removes what an interrupted test left. Only for engines that the set-up made. */
export async function removeContainers(engine: TestEngine): Promise<void> {
  const ids = (await client(engine, ['ps', '--all', '--quiet'])).split('\n').filter(Boolean);
  const atOnce = engine.backend === 'podman' ? ['--time', '0', '--depend', '--ignore'] : [];
  if (ids.length > 0) await client(engine, ['rm', '--force', ...atOnce, ...ids]);
}
