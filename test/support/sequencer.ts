import { readFileSync } from 'node:fs';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Slowest first. `login` comes late, to find the agents that `real-agents` installs. */
const SLOW = [
  'real-agents',
  'kubernetes',
  'spine',
  'contract',
  'field',
  'ensure',
  'package',
  'company',
  'leaks',
  'login',
];

/** Starts the slow files first and those that need no engine last, so that no worker is left waiting for another. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => {
      const known = SLOW.findIndex((name) => moduleId.endsWith(`/${name}.test.ts`));
      if (known >= 0) return known;
      return SLOW.length + (/Engines?\(/.test(readFileSync(moduleId, 'utf8')) ? 0 : 1);
    };
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
