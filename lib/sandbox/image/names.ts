import { engineRun } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import { records } from '../shared/text.ts';
import { statePath } from '../state/home.ts';

/** Under `localhost`, so that no engine ever looks for one of ours in a public registry. */
const REPOSITORY = 'localhost/agent-infra';
export const SIGNATURE_LABEL = 'agent-infra.signature';
/** The signatures of the cached images that an image was built on, with commas between them. */
export const PARENTS_LABEL = 'agent-infra.parents';

export interface Image {
  id: string;
  tag: string;
}

export function tagOf(signature: string): string {
  return `${REPOSITORY}:${signature}`;
}

/** Exists once this state folder has built the image. Another that shares the engine has builds of its own. */
export function builtMark(signature: string): string {
  return statePath('images', `${signature}.json`);
}

/** The id of each image, in one call. Nothing if any is missing. */
export async function imageIds(engine: Engine, references: string[]): Promise<string[] | undefined> {
  const args = ['image', 'inspect', '--format', '{{.Id}}', '--', ...references];
  const { exitCode, stdout } = await engineRun(engine, args, { allowFailure: true, timeoutMs: 60_000 });
  return exitCode === 0 ? records(stdout) : undefined;
}

export async function imageId(engine: Engine, reference: string): Promise<string | undefined> {
  return (await imageIds(engine, [reference]))?.[0];
}
