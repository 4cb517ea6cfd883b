import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { engineRun } from '../backends/engine-cli.ts';
import { findProgram } from '../backends/programs.ts';
import { codeOf } from '../shared/errors.ts';
import type { Build } from './build.ts';
import { builderName, removeBuilder } from './builders.ts';
import { pulled } from './pull.ts';
import { withBuildFolder } from './scratch.ts';

/** What `install_toolchain` in `functions.sh` prints where the image has no micromamba, and where it then looks. */
export const NEEDS_MICROMAMBA = 'agent-infra needs micromamba';
const TARGET = '/agent-infra-micromamba';
const IMAGE = 'docker.io/mambaorg/micromamba:2';

async function copyFromImage({ engine, signal }: Build, image: string, container: string): Promise<void> {
  const holder = builderName();
  await withBuildFolder(async (scratch) => {
    await engineRun(engine, ['create', `--name=${holder}`, '--network=none', image, 'true'], { signal });
    await engineRun(engine, ['cp', `${holder}:/bin/micromamba`, join(scratch, 'micromamba')], { signal });
    await engineRun(engine, ['cp', join(scratch, 'micromamba'), `${container}:${TARGET}`], { signal });
  }).finally(() => removeBuilder(engine, holder));
}

/** Lends micromamba to a build's container: from its makers' image, or where that cannot be pulled, the host's own. */
export async function copyMicromamba(build: Build, container: string): Promise<void> {
  const { engine, signal, onProgress } = build;
  try {
    await copyFromImage(build, await pulled(engine, IMAGE, false, build), container);
  } catch (error) {
    const own = findProgram('micromamba');
    if (codeOf(error) !== 'IMAGE_PULL_FAILED' || process.platform !== 'linux' || !own) throw error;
    onProgress?.({ type: 'log', message: `${IMAGE} could not be pulled, so ${own} installs the toolchain.` });
    await engineRun(engine, ['cp', realpathSync(own), `${container}:${TARGET}`], { signal });
  }
}
