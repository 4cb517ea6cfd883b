// A program that only makes sandboxes does not load the races' code.
import type * as Merging from './merge.ts';
import type * as Racing from './race.ts';
import type * as Removing from './remove.ts';

/** Gives a task to several agents, a sandbox each, and ranks their work. With only a name, it resumes. */
export const race: typeof Racing.race = async (options) => (await import('./race.ts')).race(options);

/** How a repository's races stand. It starts nothing. */
export const listRaces: typeof Racing.listRaces = async (options) => (await import('./race.ts')).listRaces(options);

/** Removes a race's sandboxes. Each branch that holds unmerged work is kept. */
export const removeRace: typeof Removing.removeRace = async (options) =>
  (await import('./remove.ts')).removeRace(options);

/** Merges the entrants that are picked: by default the best of each task. */
export const mergeRace: typeof Merging.mergeRace = async (options) => (await import('./merge.ts')).mergeRace(options);
