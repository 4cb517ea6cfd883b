import { untrustedFilters } from '../git/inert-git.ts';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import type { SandboxRecord } from '../records/record.ts';
import { GITLINK_MODE } from '../shared/git.ts';
import { someOf } from '../shared/text.ts';
import type { Change } from './changes.ts';
import type { Target } from './target.ts';

/** What a landing has not done in the target's checkout, since it would have run something. */
export async function leftToDo(
  record: SandboxRecord,
  config: GitConfigEntry[],
  { checkout }: Target,
  changes: Change[],
): Promise<string[]> {
  if (!checkout) return [];
  const written = changes.filter(({ status }) => status !== 'deleted');
  const submodules = written.filter(({ mode }) => mode === GITLINK_MODE).map(({ path }) => path);
  const filters = untrustedFilters(config, record.config.git.trusted_filters);
  const input = written.map(({ path }) => `${path}\0`).join('');
  const args = ['check-attr', '-z', '--stdin', 'filter'];
  const listing = filters.length > 0 ? await checkout.text(args, { input, allowFailure: true }) : '';
  const unfiltered = [...listing.matchAll(/([^\0]*)\0filter\0([^\0]*)\0/g)].flatMap(([, path = '', name = '']) =>
    filters.includes(name) ? path : [],
  );
  return [
    submodules.length > 0 && `Run \`git submodule update\` to check out the new commit of ${someOf(submodules)}.`,
    unfiltered.length > 0 &&
      `Your git filters did not run on ${someOf(unfiltered)}. To run them, delete those files and \`git restore\` them.`,
  ].filter((warning) => warning !== false);
}
