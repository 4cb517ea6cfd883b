import type { Engine } from '../backends/types.ts';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';
import { digest } from '../state/hash.ts';
import { withLock } from '../state/lock.ts';
import { imageId } from './names.ts';
import { streamEngine } from './stream.ts';

/** Names the registry as Docker would. Podman would otherwise ask, or take the name from any that it is set to search. */
export function qualified(reference: string): string {
  const [first = '', ...rest] = reference.split('/');
  if (rest.length === 0) return `docker.io/library/${reference}`;
  return /[.:]|^localhost$/.test(first) ? reference : `docker.io/${reference}`;
}

/** Gives the id of an image, which is pulled if it is missing or if `refresh` is set. */
export function pulled(engine: Engine, reference: string, refresh: boolean, operation: Operation): Promise<string> {
  const work = async (): Promise<string> => {
    const local = await imageId(engine, reference);
    if (local && !refresh) return local;
    operation.onProgress?.({ type: 'step', message: `Pulling ${reference}` });
    const log = await streamEngine(engine, ['pull', '--', qualified(reference)], operation);
    const id = await imageId(engine, reference);
    if (!id) {
      const hint =
        `Check the name, your login (\`${engine.backend} login\`) and the engine's own proxy settings. ` +
        'With no registry in reach, load an image into the engine and name it in `image.base`.';
      throw new SandboxError('IMAGE_PULL_FAILED', `${reference} could not be pulled:\n${log ?? ''}`, hint);
    }
    if (log) {
      const message = `${reference} could not be pulled, so the copy in the engine is used: ${log.split('\n').at(-1)}`;
      operation.onProgress?.({ type: 'notice', message });
    }
    return id;
  };
  return withLock(`pull-${digest([engine.env, reference])}`, work, operation);
}
