import { existsSync } from 'node:fs';
import { engineRun } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import { records } from '../shared/text.ts';
import { tryLock } from '../state/lock.ts';
import { sweepBuilders } from './builders.ts';
import { builtMark, imageId, PARENTS_LABEL, SIGNATURE_LABEL, tagOf } from './names.ts';

export interface PrunedImage {
  id: string;
  /** Absent once a refresh has given the tag to a newer image. */
  tag?: string;
  bytes: number;
}

interface Inspected {
  Id: string;
  Size: number;
  RepoTags: string[] | null;
  Config: { Labels: Record<string, string | undefined> | null };
}

/** Podman prints ids without the algorithm. */
function bare(id: string): string {
  return id.replace('sha256:', '');
}

async function lines(engine: Engine, args: string[]): Promise<string[]> {
  // What vanishes between a listing and its inspection is no error.
  return [...new Set(records((await engineRun(engine, args, { allowFailure: args[1] === 'inspect' })).stdout))];
}

async function imagesInUse(engine: Engine): Promise<string[]> {
  const containers = await lines(engine, ['ps', '--all', '--quiet']);
  return containers.length > 0 ? lines(engine, ['container', 'inspect', '--format={{.Image}}', ...containers]) : [];
}

/**
 * Removes the images that this state folder built which are not in `keepIds`, that no container uses, and that no such image was built on. An image
 * that the user tagged, or built on one of ours, carries our label too, and stays.
 */
export async function pruneImages(
  engine: Engine,
  keepIds: string[],
  { dryRun = false }: { dryRun?: boolean } = {},
): Promise<PrunedImage[]> {
  if (!dryRun) await sweepBuilders(engine);
  const ids = await lines(engine, ['images', '--quiet', '--no-trunc', `--filter=label=${SIGNATURE_LABEL}`]);
  if (ids.length === 0) return [];
  const wanted = new Set([...keepIds, ...(await imagesInUse(engine))].map(bare));
  const inspected = await engineRun(engine, ['image', 'inspect', ...ids], { allowFailure: true });
  const images = (JSON.parse(inspected.stdout || '[]') as Inspected[]).map(
    ({ Id: id, Size: bytes, RepoTags, Config }) => {
      const signature = Config.Labels?.[SIGNATURE_LABEL] ?? '';
      const tags = RepoTags ?? [];
      const kept =
        wanted.has(bare(id)) || !existsSync(builtMark(signature)) || tags.some((tag) => tag !== tagOf(signature));
      return { id, bytes, tag: tags[0], signature, kept, parents: records(Config.Labels?.[PARENTS_LABEL] ?? '', ',') };
    },
  );
  const needed = new Set(images.filter(({ kept }) => kept).flatMap(({ parents }) => parents));
  const unused = images
    .filter(({ kept, tag, signature }) => !kept && !(tag && needed.has(signature)))
    .sort((a, b) => b.parents.length - a.parents.length);

  const pruned: PrunedImage[] = [];
  for (const { id, tag, bytes, signature } of unused) {
    // A build under way holds the lock. The engine itself refuses an image that has come into use since we looked.
    const release = tryLock(`image-${signature}`);
    if (!release) continue;
    try {
      if (!dryRun) await engineRun(engine, ['rmi', tag ?? id], { allowFailure: true });
      if (dryRun || !(await imageId(engine, tag ?? id))) pruned.push({ id, tag, bytes });
    } finally {
      release();
    }
  }
  return pruned;
}
