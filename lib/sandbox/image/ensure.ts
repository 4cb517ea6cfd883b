import type { Engine } from '../backends/types.ts';
import type { Features } from '../config/devcontainer/types.ts';
import type { Operation } from '../progress.ts';
import { digest } from '../state/hash.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';
import { type Image, imageIds, tagOf } from './names.ts';
import { type ImageRequest, type Recipe, recipeOf } from './recipe.ts';
import { signaturesOf } from './signature.ts';

function tagFor(recipe: Recipe, sourceIds: string[]): string {
  const signature = signaturesOf(recipe, sourceIds).at(-1);
  return signature ? tagOf(signature) : recipe.sources.join();
}

/** Guesses that the sources are what they were last time, so that one call confirms both them and the image. */
async function readyImage(engine: Engine, recipe: Recipe, lastIds: string[]): Promise<Image | undefined> {
  const tag = tagFor(recipe, lastIds);
  const ids = await imageIds(engine, [...recipe.sources, tag]);
  const id = ids?.pop();
  return id && ids?.join() === lastIds.join() ? { id, tag } : undefined;
}

/** Features go between the base and our layers. Gives the request for the rest. */
async function onFeatures(
  engine: Engine,
  request: ImageRequest,
  features: Features,
  operation: Operation,
): Promise<ImageRequest> {
  const {
    config: { image, devcontainer },
    refresh,
  } = request;
  const rest = devcontainer && { ...devcontainer, features: undefined };
  const source = image.dockerfile ? {} : { base: (await recipeOf(request)).sources[0] };
  const bare = { image: { ...image, ...source, layer: false, packages: [] }, devcontainer: rest };
  const below = await ensureImage(engine, { ...request, config: bare }, operation);
  const base = await (await import('./features.ts')).withFeatures(engine, below, features, { ...operation, refresh });
  // After a refresh the base is a new image, so the layers on it are built again anyway.
  return { ...request, config: { image: { ...image, base, dockerfile: undefined } }, refresh: false };
}

/** Gives the image for some settings, and pulls and builds whatever of it is missing. */
export async function ensureImage(
  engine: Engine,
  request: ImageRequest,
  operation: Operation = {},
): Promise<Image & { built: boolean }> {
  const features = request.config.devcontainer?.features;
  if (features) return ensureImage(engine, await onFeatures(engine, request, features, operation), operation);
  const recipe = await recipeOf(request);
  const memo = statePath('cache', `image-${digest([engine.backend, engine.env, recipe.sources])}.json`);
  const lastIds = request.refresh ? undefined : readCached<{ ids: string[] }>(memo)?.ids;
  const ready = lastIds && (await readyImage(engine, recipe, lastIds));
  if (ready) return { ...ready, built: false };

  const { buildImage } = await import('./build.ts');
  const options = { ...operation, refresh: request.refresh ?? false, network: request.config.image.build_network };
  const { id, built, sourceIds } = await buildImage(engine, recipe, options);
  writeStored(memo, { ids: sourceIds });
  return { id, tag: tagFor(recipe, sourceIds), built };
}
