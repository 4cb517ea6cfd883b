import { cpSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { findProgram } from '../backends/programs.ts';
import type { Engine } from '../backends/types.ts';
import type { Features } from '../config/devcontainer/types.ts';
import type { Operation } from '../progress.ts';
import { digest } from '../state/hash.ts';
import { withLock } from '../state/lock.ts';
import { contextDigest } from './context.ts';
import { buildFailed } from './failures.ts';
import { type Image, imageId } from './names.ts';
import { withBuildFolder } from './scratch.ts';
import { streamEngine } from './stream.ts';

/** The tool gets a file of our own with the image and the Features alone, so it can apply no other key. */
function writeProject(folder: string, base: Image, { wanted, order }: Features): void {
  const inner = join(folder, '.devcontainer');
  mkdirSync(inner);
  const idOf = (id: string): string => (isAbsolute(id) ? `./feature-${digest(id, 8)}` : id);
  for (const id of Object.keys(wanted).filter(isAbsolute)) {
    cpSync(realpathSync(id), join(inner, idOf(id)), { recursive: true, verbatimSymlinks: true });
  }
  const features = Object.fromEntries(Object.entries(wanted).map(([id, options]) => [idOf(id), options]));
  const project = { image: base.tag, features, overrideFeatureInstallOrder: order.map(idOf) };
  writeFileSync(join(inner, 'devcontainer.json'), JSON.stringify(project));
}

/** Has `@devcontainers/cli` install Features on an image, and gives the name of the result. */
export function withFeatures(
  engine: Engine,
  base: Image,
  features: Features,
  { refresh, ...operation }: Operation & { refresh?: boolean },
): Promise<string> {
  const local = Object.keys(features.wanted).filter(isAbsolute);
  const signature = digest([
    base.id,
    features,
    local.map((folder) => contextDigest(join(folder, 'install.sh'), ['.'])),
  ]);
  const tag = `localhost/agent-infra-features:${signature}`;
  const work = async (): Promise<string> => {
    if (!refresh && (await imageId(engine, tag))) return tag;
    operation.onProgress?.({ type: 'step', message: 'Building the image: Features' });
    return withBuildFolder(async (scratch) => {
      writeProject(scratch, base, features);
      const args = ['build', `--workspace-folder=${scratch}`, `--docker-path=${engine.binary}`, `--image-name=${tag}`];
      const tool = { ...engine, binary: findProgram('devcontainer') ?? 'devcontainer' };
      const options = { ...operation, env: { TMPDIR: scratch } };
      const log = await streamEngine(tool, [...args, ...(refresh ? ['--no-cache'] : [])], options);
      if (log)
        throw buildFailed('the Features', log, 'Mend `features` in devcontainer.json, or take the one that fails out.');
      return tag;
    });
  };
  return withLock(`image-${signature}`, work, operation);
}
