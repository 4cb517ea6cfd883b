import { randomUUID } from 'node:crypto';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll } from 'vitest';
import { ensureImage } from '../../../lib/sandbox/image/ensure.ts';
import { useWorld } from '../../support/index.ts';

/** A world with an engine whose client records its arguments, and calls `ensureImage` in this process. */
export function useImages(testEngine) {
  const world = useWorld(testEngine);
  const log = join(world.root, 'calls');
  const { user, backend } = testEngine;
  const as = user ? `setpriv --reuid=${user.uid} --regid=${user.gid} --clear-groups` : '';
  const binary = world.write(
    join(world.root, 'engine'),
    `#!/bin/sh\necho "$*" >>${log}\n[ "$1" != images ] || set -- "$1" "$2" "$3" "$IMAGES_FILTER"\ncd /\nexec ${as} ${backend} "$@"\n`,
    0o755,
  );
  const endpoint = backend === 'docker' ? { DOCKER_HOST: world.env.DOCKER_HOST } : testEngine.env;
  const engine = { backend, binary, env: endpoint };
  const client = (...args) => world.ok(backend, args);
  beforeAll(() => world.enter());

  const events = [];
  const ensure = ({
    image = {},
    runtimes = [],
    steps = [],
    refresh = false,
    signal = undefined,
    onEvent = undefined,
  } = {}) => {
    const config = { image: { packages: [], layer: true, build_network: 'host', ...image } };
    const onProgress = (event) => {
      events.push(event);
      onEvent?.(event);
    };
    return ensureImage(engine, { config, runtimes, steps, refresh }, { signal, onProgress });
  };

  return {
    world,
    engine,
    client,
    ensure,
    /** The messages of one type since the last look. */
    messages: (type) => events.splice(0).flatMap((event) => (event.type === type ? event.message : [])),
    /** The client's command lines since the last look. */
    calls() {
      const lines = readFileSync(log, 'utf8').trim().split('\n');
      rmSync(log);
      return lines;
    },
    inside: (image, script) =>
      client('run', '--rm', '--network=none', '--user=4321:4321', '--env=HOME=/tmp', image, 'sh', '-ec', script),
  };
}

/** Engines keep their images between runs, so a step that must really run is made unlike any before it. */
export function newStep(script, name = 'a step') {
  return { name, script: `# ${randomUUID()}\n${script}` };
}
