import { digest } from '../state/hash.ts';
import type { Recipe } from './recipe.ts';

/**
 * The signature of each image that a recipe builds, in order: the Dockerfile's, then each layer's. Each covers all
 * that came before it, so recipes that start alike share those images. It is empty where nothing is built.
 */
export function signaturesOf({ dockerfile, prelude, layers }: Recipe, sourceIds: string[]): string[] {
  let last = digest([sourceIds, dockerfile?.content]);
  const signatures = dockerfile ? [last] : [];
  for (const { script } of layers) {
    last = digest([last, prelude, script]);
    signatures.push(last);
  }
  return signatures;
}
