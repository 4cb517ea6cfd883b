import { type GitConfigEntry, lastValue } from './host-config.ts';

/** The settings that give the identity which git takes from variables. They go after the config's own. */
export function identityFromEnv(entries: readonly GitConfigEntry[], env: NodeJS.ProcessEnv): GitConfigEntry[] {
  const values = {
    'user.email': lastValue(entries, 'user.email') === undefined ? env.EMAIL : undefined,
    'author.name': env.GIT_AUTHOR_NAME,
    'author.email': env.GIT_AUTHOR_EMAIL,
    'committer.name': env.GIT_COMMITTER_NAME,
    'committer.email': env.GIT_COMMITTER_EMAIL,
  };
  return Object.entries(values).flatMap(([key, value]) => (value ? [{ key, value }] : []));
}
