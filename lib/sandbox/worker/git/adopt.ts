import { SandboxError } from '../../shared/errors.ts';
import type { Git } from '../../shared/git.ts';
import { run } from '../../shared/run.ts';

/** Brings the work at HEAD onto the sandbox's branch and checks that out, keeping uncommitted changes. */
export async function adoptHead(git: Git, branch: string): Promise<void> {
  const operation = git.operation();
  if (operation) {
    throw new SandboxError(
      'GIT_BUSY',
      `A ${operation} is under way in the sandbox.`,
      'Finish or abort it there first.',
    );
  }
  const tip = await git.resolve(`refs/heads/${branch}`);
  if (tip && !(await git.isAncestor(tip, 'HEAD'))) {
    // As the user would run it, so that the merge is signed and the project's hooks see it.
    const merge = await run('git', ['merge', '--no-edit', `refs/heads/${branch}`], {
      cwd: git.workTree,
      allowFailure: true,
    });
    if (merge.exitCode !== 0) {
      await git.run(['merge', '--abort'], { allowFailure: true });
      const cause =
        `The work does not merge with ${branch}; nothing was changed.\n${merge.stdout}${merge.stderr}`.trim();
      throw new SandboxError('MERGE_CONFLICT', cause, `Run \`git merge ${branch}\` in the sandbox, then this again.`);
    }
  }
  await git.run(['checkout', '--quiet', '-B', branch]);
}
