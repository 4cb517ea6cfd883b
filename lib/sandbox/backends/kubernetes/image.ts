import type { Config } from '../../config/types.ts';
import { imageIds } from '../../image/names.ts';
import { type ImageRequest, recipeOf } from '../../image/recipe.ts';
import { signaturesOf } from '../../image/signature.ts';
import type { Operation } from '../../progress.ts';
import { SandboxError } from '../../shared/errors.ts';
import { digest } from '../../state/hash.ts';
import { withLock } from '../../state/lock.ts';
import { candidates, tryEngine } from '../choose.ts';
import type { Engine } from '../types.ts';
import { pushedImage, rememberPush } from './pushed.ts';

/** The local engine that builds and pushes. */
export async function builderFor(config: Config, operation: Operation): Promise<Engine> {
  const settings = { ...config, backend: 'auto' as const };
  const causes: string[] = [];
  for (const name of candidates(settings).filter((each) => each === 'docker' || each === 'podman')) {
    const found = await tryEngine(name, settings, operation);
    if (!(found instanceof SandboxError)) return found;
    causes.push(`  ${found.message}`);
  }
  const message = ['Images for Kubernetes are built on this machine, where no engine works.', ...causes].join('\n');
  const hint =
    'Start Docker or Podman. Or name a ready image in `image.base`, with `image.layer = false` and no registry.';
  throw new SandboxError('NO_BUILDER', message, hint);
}

/** Without a registry nothing can be built, so the image must be one that the nodes can pull as it is. */
export function readyMade({ image, devcontainer }: Config): string {
  if (image.base && !image.layer && image.packages.length === 0 && !devcontainer?.features) return image.base;
  throw new SandboxError(
    'NO_REGISTRY',
    'The cluster pulls its images from a registry, and `kubernetes.registry` is not set.',
    'Set it to a repository that you can push to and the nodes can pull from, such as "registry.example.com/me/sandboxes".',
  );
}

async function build(builder: Engine, request: ImageRequest, operation: Operation): Promise<string> {
  return (await (await import('../../image/ensure.ts')).ensureImage(builder, request, operation)).id;
}

/** Known without a build, from the images that the recipe starts with. */
async function signatureOf(builder: Engine, request: ImageRequest, operation: Operation): Promise<string> {
  // What a dev container's features install is known only once they are built.
  if (request.config.devcontainer?.features) return digest(await build(builder, request, operation));
  const recipe = await recipeOf(request);
  let ids = await imageIds(builder, recipe.sources);
  if (!ids) {
    const { pulled } = await import('../../image/pull.ts');
    ids = await Promise.all(recipe.sources.map((source) => pulled(builder, source, false, operation)));
  }
  return signaturesOf(recipe, ids).at(-1) ?? digest(ids);
}

/** Gives the image in the registry, built and pushed if it is not there. By digest, since a refresh keeps the tag. */
export async function imageInRegistry(
  request: ImageRequest & { config: Config },
  operation: Operation,
): Promise<string> {
  const { config, refresh } = request;
  if (!config.kubernetes.registry) return readyMade(config);
  const builder = await builderFor(config, operation);
  const fresh = refresh ? await build(builder, request, operation) : undefined;
  const settled = { ...request, refresh: false };
  const tag = `${config.kubernetes.registry}:${await signatureOf(builder, settled, operation)}`;
  const known = (): string | undefined => (fresh ? undefined : pushedImage(tag));
  const provide = async (): Promise<string> => {
    const { lookUp, push } = await import('./registry.ts');
    const there = fresh ? undefined : (known() ?? (await lookUp(builder, tag, operation)));
    const found = there ?? (await push(builder, fresh ?? (await build(builder, settled, operation)), tag, operation));
    rememberPush(tag, found);
    return found;
  };
  return known() ?? withLock(`push-${digest(tag)}`, provide, operation);
}
