import type { Engine } from './types.ts';

/** The Colima profile whose VM runs the engine, if one does. */
export function colimaProfile({ env }: Pick<Engine, 'env'>): string | undefined {
  return /colima\/(\w[\w.-]*)\/docker\.sock$/.exec(env.DOCKER_HOST ?? '')?.[1];
}

export function colimaCommand(verb: string, profile: string): string[] {
  return ['colima', verb, ...(profile === 'default' ? [] : [profile])];
}
