import { ownership } from '../field/removal.ts';
import { fieldCases } from '../field/suite.ts';
import { eachEngine, useWorld } from '../support/index.ts';

eachEngine('real repositories', fieldCases, ['docker']);
eachEngine('real repositories with a current git', (engine) => fieldCases(engine, { currentGit: true }), [
  'bubblewrap',
]);
eachEngine('ownership', (engine) => ownership(useWorld(engine), engine), ['podman-rootless']);
