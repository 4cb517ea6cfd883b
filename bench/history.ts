import type { Field } from './field.ts';

const COMMITS = 20_000;
const REFS = 10_000;

/** Gives the repository a long history, with branches, remote branches and tags along it. */
export async function addHistory(field: Field): Promise<void> {
  const commit = (n: number): string =>
    [
      'commit refs/heads/main',
      `mark :${n + 1}`,
      `committer Test <test@example.com> ${1_600_000_000 + n} +0000`,
      `data <<END\nChange ${n}\nEND`,
      ...(n === 0 ? ['from refs/heads/main^0'] : []),
      `M 100644 inline notes/${n % 50}.txt\ndata <<END\n${n}\nEND\n`,
    ].join('\n');
  const kinds = ['heads/old', 'remotes/origin', 'tags'];
  const ref = (n: number): string => `reset refs/${kinds[n % 3]}/r${n}\nfrom :${(n * COMMITS) / REFS + 1}\n`;
  const many = (length: number, each: (n: number) => string): string[] => Array.from({ length }, (_, n) => each(n));
  const input = [...many(COMMITS, commit), ...many(REFS, ref)].join('\n');
  await field.world.ok('git', ['fast-import', '--quiet'], { input });
  await field.run('git', 'reset', '--quiet', '--hard');
}
