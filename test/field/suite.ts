import { beforeAll, describe } from 'vitest';
import { useCurrentGit } from '../support/current-git.ts';
import { type TestEngine, useWorld } from '../support/index.ts';
import { branches } from './branches.ts';
import { contents } from './contents.ts';
import { hostChanges } from './host-changes.ts';
import { layouts, newFormats, stateFolder } from './layouts.ts';
import { removal } from './removal.ts';

const CASES = { layouts, newFormats, stateFolder, contents, branches, hostChanges, removal };

/** Every kind of real repository, each kind in a world of its own. */
export function fieldCases(engine: TestEngine, { currentGit = false } = {}) {
  for (const [name, cases] of Object.entries(CASES)) {
    describe(name, () => {
      const world = useWorld(engine);
      if (currentGit || cases === newFormats) beforeAll(() => useCurrentGit(world));
      cases(world);
    });
  }
}
