import type { Runtime } from '../../runtimes/index.ts';
import { DEFAULT_NODE } from '../../runtimes/node.ts';
import type { Config } from '../config/types.ts';
import { readTemplate } from '../package-files.ts';
import { SandboxError } from '../shared/errors.ts';
import { shellLine } from '../shared/text.ts';
import type { UserDockerfile } from './dockerfile.ts';

/** A cached layer. The script runs as root under `sh -e`, with the host's CAs, proxy and registry settings. */
export interface ImageStep {
  name: string;
  script: string;
}

export interface ImageRequest {
  config: Pick<Config, 'image' | 'devcontainer'>;
  runtimes: Runtime[];
  steps: ImageStep[];
  /** Pulls the base again, and builds every layer again. */
  refresh?: boolean;
}

/** Everything that decides an image's content, but for the ids of its sources. */
export interface Recipe {
  /** The images that it starts from: the base, or those that the Dockerfile names. */
  sources: string[];
  dockerfile?: UserDockerfile;
  /** Whether the base is our default, whose apt sources we may replace with the host's mirror. */
  standard: boolean;
  /** The templates that come before each layer's script. */
  prelude: string;
  layers: ImageStep[];
}

function layersOf({ config, runtimes, steps }: ImageRequest, standard: boolean): ImageStep[] {
  // The default base is chosen for its Node. The user's own base gets only the runtimes that they listed.
  const added = runtimes
    .filter((runtime) => runtime.install && (standard ? runtime.family !== 'node' : !runtime.detectedFrom))
    .map(({ family, version = '', install }) => ({ family, name: `${family} ${version}`.trim(), script: install }));
  const { packages } = config.image;
  return [
    ...added.filter(({ family }) => family === 'node'),
    {
      name: 'git and other tools',
      script: `${standard ? 'ALL_REQUIRED=yes\n' : ''}${readTemplate('image/install.sh')}`,
    },
    ...added.filter(({ family }) => family !== 'node'),
    ...steps,
    // Last, since it changes most often.
    ...(packages.length > 0
      ? [{ name: packages.join(', '), script: shellLine(['install_packages', ...[...new Set(packages)].sort()]) }]
      : []),
  ];
}

export async function recipeOf(request: ImageRequest): Promise<Recipe> {
  const { base, dockerfile: path, layer, packages } = request.config.image;
  const standard = !base && !path;
  if (!layer && (standard || packages.length > 0)) {
    const message = `\`image.layer = false\` uses an image as it is, so it ${standard ? 'needs `image.base` or `image.dockerfile`' : 'cannot add `image.packages`'}.`;
    throw new SandboxError('IMAGE_SETTINGS', message, 'Change one of those settings.');
  }
  const dockerfile = path
    ? (await import('./dockerfile.ts')).readDockerfile(path, request.config.devcontainer?.build)
    : undefined;
  const major = request.runtimes.find(({ family }) => family === 'node')?.version ?? DEFAULT_NODE;
  return {
    sources: dockerfile?.images ?? [base ?? `docker.io/library/node:${major}-bookworm-slim`],
    dockerfile,
    standard,
    prelude: readTemplate('image/enter.sh') + readTemplate('image/functions.sh'),
    layers: layer ? layersOf(request, standard) : [],
  };
}
