import { statSync } from 'node:fs';
import { ownership } from '../field/removal.ts';
import { fieldCases } from '../field/suite.ts';
import { copyPackage } from '../support/engines/podman.ts';
import { eachEngine, type TestEngine, useWorld } from '../support/index.ts';
import { isRoot } from '../support/machine.ts';

/** Root becomes user 1500, in the group of the socket where the tests started Docker themselves. */
function asOrdinaryUser(engine: TestEngine): TestEngine {
  if (!isRoot || engine.user || (engine.backend === 'docker' && !engine.own)) return engine;
  const socket = engine.env.DOCKER_HOST?.replace('unix://', '');
  return { ...engine, user: { uid: 1500, gid: socket ? statSync(socket).gid : 1500 }, packageRoot: copyPackage() };
}

eachEngine('real repositories', fieldCases, ['docker']);
eachEngine('real repositories with a current git', (engine) => fieldCases(engine, { currentGit: true }), [
  'bubblewrap',
]);
eachEngine(
  'an ordinary user',
  (found) => {
    const engine = asOrdinaryUser(found);
    ownership(useWorld(engine), engine);
  },
  ['docker', 'bubblewrap', 'podman-rootless'],
);
