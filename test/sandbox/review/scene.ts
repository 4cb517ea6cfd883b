import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openSandbox } from '../../../lib/index.ts';
import { createBox } from '../../support/box.ts';
import type { World } from '../../support/index.ts';

/** One sandbox that a suite shares, driven through the library, which is quicker than the CLI. */
export async function makeScene(world: World, files: Record<string, string>) {
  const repo = await world.repo(files);
  const start = await world.git(repo, 'rev-parse', 'HEAD');
  const cli = await createBox(world, repo, 'x');
  world.enter();
  const box = await openSandbox({ repo, branch: 'x' });
  const host = (script: string) => world.ok('sh', ['-ec', script], { cwd: repo });
  const inside = async (script: string) => {
    const { exitCode, stdout, stderr } = await box.exec(['sh', '-ec', script]);
    expect(exitCode, stdout + stderr).toBe(0);
    return stdout.trim();
  };
  const config = await host('cat .git/config');
  const mark = join(world.root, 'ran');
  return {
    ...{ repo, start, cli, box, host, inside, mark },
    ran: () => existsSync(mark),
    commit: (script: string, message = 'Work') =>
      inside(`${script}\ngit add -A; git commit -qm '${message}'; git rev-parse HEAD`),
    /** Sets git's settings, and waits for a count in the background that has read the old ones. */
    async configure(settings: Record<string, string>) {
      for (const [key, value] of Object.entries(settings)) await world.git(repo, 'config', key, value);
      await box.status();
    },
    /** Everything of the user's that a merge could change. */
    state: () => host('git branch -v --no-abbrev; git ls-files -s; git status --porcelain --ignored; git diff'),
    async reset() {
      world.write(join(repo, '.git/config'), `${config}\n`);
      await host(`git switch -qfC main ${start}; git clean -qffdx`);
      await inside(`git reset -q --hard; git switch -qfC x ${start}; git clean -qffdx`);
    },
  };
}

export type Scene = Awaited<ReturnType<typeof makeScene>>;
