import type { Git } from '../../shared/git.ts';

export type Side = 'host' | 'sandbox';

/** The side whose tip both should take, or none where taking either would drop what the other did. */
export async function leadingSide(
  git: Git,
  tips: Record<Side, string>,
  agreed: string | undefined,
): Promise<Side | undefined> {
  if (tips.host === agreed) return 'sandbox';
  if (tips.sandbox === agreed) return 'host';
  for (const [ahead, behind] of [
    ['sandbox', 'host'],
    ['host', 'sandbox'],
  ] as const) {
    if (!(await git.isAncestor(tips[behind], tips[ahead]))) continue;
    // A side that was reset to an older commit meant to drop the commits that the other has built on.
    return agreed && (await git.isAncestor(tips[behind], agreed)) ? undefined : ahead;
  }
  return undefined;
}
