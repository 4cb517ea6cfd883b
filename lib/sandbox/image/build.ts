import { engineRun } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import type { Operation } from '../progress.ts';
import { withLock } from '../state/lock.ts';
import { writeStored } from '../state/store.ts';
import { type BuildSettings, readBuildSettings } from './build-settings.ts';
import { buildDockerfile } from './dockerfile-build.ts';
import { buildLayer } from './layer.ts';
import { builtMark, imageId, PARENTS_LABEL, SIGNATURE_LABEL, tagOf } from './names.ts';
import { pulled } from './pull.ts';
import type { Recipe } from './recipe.ts';
import { signaturesOf } from './signature.ts';

export interface BuildOptions extends Operation {
  refresh: boolean;
  network?: string;
}

/** The making of one image in a recipe's chain. */
export interface Build extends BuildOptions {
  engine: Engine;
  recipe: Recipe;
  settings: BuildSettings;
  tag: string;
  labels: Record<string, string>;
}

/** Pulls a recipe's sources and builds the images of its chain that the engine lacks. */
export async function buildImage(
  engine: Engine,
  recipe: Recipe,
  options: BuildOptions,
): Promise<{ id: string; built: boolean; sourceIds: string[] }> {
  const sourceIds: string[] = [];
  for (const source of recipe.sources) sourceIds.push(await pulled(engine, source, options.refresh, options));
  const signatures = signaturesOf(recipe, sourceIds);
  let settings: BuildSettings | undefined;

  // From the last image back, so that nothing is built below one that exists.
  const ensure = async (index: number): Promise<string> => {
    const signature = signatures[index];
    if (!signature) return sourceIds.join();
    const tag = tagOf(signature);
    const work = async (): Promise<string> => {
      const cached = options.refresh ? undefined : await imageId(engine, tag);
      if (cached) return cached;
      const parent = await ensure(index - 1);
      writeStored(builtMark(signature), {});
      settings ??= await readBuildSettings();
      const labels = { [SIGNATURE_LABEL]: signature, [PARENTS_LABEL]: signatures.slice(0, index).join() };
      const build = { ...options, engine, recipe, settings, tag, labels };
      const layer = recipe.layers[recipe.dockerfile ? index - 1 : index];
      if (layer) await buildLayer(build, parent, layer);
      else if (recipe.dockerfile) await buildDockerfile(build, recipe.dockerfile);
      return (await engineRun(engine, ['image', 'inspect', '--format', '{{.Id}}', tag])).stdout.trim();
    };
    // Locks are taken from child to parent by everyone, so no two builds can wait for each other.
    return withLock(`image-${signature}`, work, options);
  };

  const id = await ensure(signatures.length - 1);
  return { id, built: settings !== undefined, sourceIds };
}
