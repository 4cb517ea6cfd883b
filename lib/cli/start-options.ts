import type { ConfigInput } from '../sandbox/config/types.ts';

/** The flags of the commands that may create or replace a sandbox. */
export const START_OPTIONS = {
  cpu: { type: 'string', value: 'n', help: 'Limit it to this many CPUs' },
  memory: { type: 'string', value: 'n', help: 'Limit its memory, such as 512m; a bare number is GiB' },
  backend: {
    type: 'string',
    value: 'name',
    choices: ['auto', 'docker', 'podman', 'bubblewrap', 'kubernetes', 'host'],
    help: 'auto, docker, podman, bubblewrap, kubernetes, or host for no isolation',
  },
  profile: { type: 'string', value: 'name', help: 'Use this profile of the settings' },
} as const;

export const YES_OPTION = {
  yes: { type: 'boolean', short: 'y', help: 'Accept an offer to install or start a backend' },
} as const;

export function settingsOf({ cpu, memory, backend, profile }: Partial<Record<keyof typeof START_OPTIONS, string>>): {
  profile?: string;
  config?: ConfigInput;
} {
  if (cpu === undefined && memory === undefined && backend === undefined) return { profile };
  // The settings' schema checks these, and leaves out what is undefined.
  return { profile, config: JSON.parse(JSON.stringify({ backend, limits: { cpus: cpu, memory } })) };
}
