import { afterAll, describe } from 'vitest';
import { ENGINE_NAMES, type EngineName, machine, type TestEngine } from './machine.ts';
import { makeWorld, type World } from './world.ts';

type Suite = (engine: TestEngine) => void;

/** `npm run test:thorough` adds repeats: checks that the default run makes too, on another engine or by another route. */
export const THOROUGH = Boolean(process.env.AGENT_INFRA_TEST_THOROUGH);

/** Podman as root is rootless Podman's client with Docker's user, so only the backend's own suites need it each time. */
export function mainEngines(title: string, suite: Suite): void {
  eachEngine(
    title,
    suite,
    ENGINE_NAMES.filter((name) => THOROUGH || name !== 'podman'),
  );
}

function suites(names: readonly EngineName[], limit: number, title: string, suite: Suite): void {
  const engines = names.flatMap((name) => machine().engines.filter((engine) => engine.name === name));
  // CI starts every engine or fails, so this is skipped only on a developer's machine.
  if (engines.length === 0) describe.skip(`${title} (needs ${names.join(' or ')})`, () => {});
  for (const engine of engines.slice(0, limit)) describe(`${title} on ${engine.name}`, () => suite(engine));
}

/** Declares the suite once for each started engine, or for those of them that are named. */
export function eachEngine(title: string, suite: Suite, names: readonly EngineName[] = ENGINE_NAMES): void {
  suites(names, names.length, title, suite);
}

/** Declares the suite once, on the first of the named engines that was started. For what no engine changes. */
export function oneEngine(
  title: string,
  suite: Suite,
  names: readonly EngineName[] = ['bubblewrap', 'docker', 'podman', 'podman-rootless'],
): void {
  suites(names, 1, title, suite);
}

/** A world for the enclosing suite or file, cleaned up after it. */
export function useWorld(...args: Parameters<typeof makeWorld>): World {
  const world = makeWorld(...args);
  afterAll(() => world.cleanup());
  return world;
}
