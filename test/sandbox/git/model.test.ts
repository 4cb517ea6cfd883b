import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createSandbox } from '../../../lib/index.ts';
import { oneEngine, until, useWorld } from '../../support/index.ts';

const MODEL_SEEDS = Number(process.env.AGENT_INFRA_TEST_MODEL_SEEDS ?? 3);
const MODEL_STEPS = Number(process.env.AGENT_INFRA_TEST_MODEL_STEPS ?? 40);

// Every commit adds a file of its own and no step deletes one, so a commit that deletes a file is a silent revert.
// Git may refuse a step, as both sides share the files; what it did do is read from the lines that the step prints.
const made = 'echo "commit $(git rev-parse HEAD)"';
const stage = (n: string) => `echo ${n} > ${n} && git add ${n} && echo "staged $(echo ${n} | git hash-object --stdin)"`;
const commit = (n: string, flags = '') => `${stage(n)} && git commit -q ${flags} -m ${n} && ${made}`;
const GIT_STEPS: Record<string, (name: string) => string> = {
  commit,
  commitAgain: commit,
  amend: (n) => `git rev-parse -q --verify HEAD~ && ${commit(n, '--amend')}`,
  rebase: () => `git rebase -q main && ${made} || git rebase --abort`,
  reset: () => 'git reset -q --soft HEAD~',
  merge: () => `git merge -q --no-edit main && ${made} || git merge --abort`,
  stash: (n) => `${stage(n)} && git stash -q && echo "commit $(git rev-parse -q --verify stash)"`,
  stage,
  branchAndReturn: (n) => `git switch -qc side-${n} && { ${commit(n)}; git switch -q work; }`,
  detachAndReturn: (n) => `git switch -q --detach && { ${commit(n)}; git switch -q work; }`,
  // Git itself does not survive pruning beside a running command.
  gc: () => 'git gc -q',
};
const gitStep = fc.constantFrom(...Object.keys(GIT_STEPS));
const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ inside: gitStep }) },
  { weight: 3, arbitrary: fc.record({ host: gitStep }) },
  { weight: 2, arbitrary: fc.record({ inside: gitStep, host: gitStep }) },
  {
    weight: 4,
    arbitrary: fc.record({ event: fc.constantFrom('main', 'main', 'settle', 'settle', 'stop', 'killBroker', 'prune') }),
  },
);

oneEngine(
  'sync under contention',
  (engine) => {
    const world = useWorld(engine);

    test.each(Array.from({ length: MODEL_SEEDS }, (_, at) => at + 1))(
      'seed %i loses and reverts nothing',
      { timeout: 900_000 },
      async (seed) => {
        world.enter();
        const repo = await world.repo();
        const box = await createSandbox({ repo, branch: 'work' });
        const onHost = (script: string, cwd = box.worktree) => world.run('sh', ['-c', script], { cwd });
        const settle = () =>
          until(async () => (await box.sync({ keep: seed % 2 ? 'host' : 'sandbox' })).state !== 'failed');
        const facts: string[] = [];
        const history: string[] = [];

        for (const [at, next] of fc.sample(step, { seed, numRuns: MODEL_STEPS }).entries()) {
          const { inside, host, event } = next as Record<string, string | undefined>;
          history.push(JSON.stringify(next));
          const results = await Promise.all([
            inside && box.exec(GIT_STEPS[inside](`in${at}`)),
            host && onHost(GIT_STEPS[host](`host${at}`)),
          ]);
          for (const result of results) if (result) facts.push(...result.stdout.split('\n'));
          if (event === 'main') await onHost(commit(`main${at}`), repo);
          if (event === 'settle') await settle();
          if (event === 'stop') await box.stop();
          if (event === 'prune') {
            await box.stop();
            await onHost('git gc -q --prune=now', repo);
            await box.exec('git gc -q --prune=now');
          }
          if (event === 'killBroker') {
            await box.start();
            process.kill(JSON.parse(readFileSync(join(world.state, 'broker.json'), 'utf8')).pid, 'SIGKILL');
            await box.exec('true');
          }
        }

        const why = history.join('\n');
        const comeBack =
          'git rebase --quit; git merge --quit; git cherry-pick --quit; git symbolic-ref HEAD refs/heads/work';
        await box.exec(comeBack);
        await onHost(comeBack);
        await settle();
        expect((await box.sync()).state, why).toBe('synced');
        expect((await box.exec('git rev-parse HEAD main')).stdout, why).toBe(
          (await onHost('git rev-parse HEAD main')).stdout,
        );

        const indexes = (await box.exec('git ls-files --stage')).stdout + (await onHost('git ls-files --stage')).stdout;
        const reachable = (await onHost('git rev-list --objects --all --reflog')).stdout + indexes;
        const recorded = facts.filter((fact) => /^(commit|staged) \w+$/.test(fact));
        expect(recorded.length).toBeGreaterThan(MODEL_STEPS / 4);
        expect(
          recorded.filter((fact) => !reachable.includes(fact.split(' ')[1])),
          why,
        ).toEqual([]);
        const reverts = await onHost(
          'git log --all --reflog --no-merges --diff-filter=D --name-only --format=%s --invert-grep --grep="^index on"',
        );
        expect(reverts.stdout, why).toBe('');
        expect(await onHost('git fsck --strict --no-dangling'), why).toMatchObject({ exitCode: 0, output: '' });
        await box.remove({ force: true });
      },
    );

    test('a rebase in progress is not disturbed', async () => {
      world.enter();
      const repo = await world.repo();
      const box = await createSandbox({ repo, branch: 'work' });
      await box.exec(`${commit('a')} && ${commit('b')}`);
      await world.ok('sh', ['-c', commit('today')], { cwd: repo });
      const before = await world.git(repo, 'rev-parse', 'work');
      await box.exec('GIT_SEQUENCE_EDITOR="sed -i 1s/pick/edit/" git rebase -i main');
      expect((await box.sync()).state).toBe('mid-operation');
      await box.stop();
      expect(await world.git(repo, 'rev-parse', 'work')).toBe(before);
      expect((await box.exec('git rebase --continue')).exitCode).toBe(0);
      expect(await world.git(repo, 'log', '--format=%s', 'work')).toBe('b\na\ntoday\nFirst commit');
    });
  },
  ['bubblewrap', 'docker'],
);
