import { setMaxListeners } from 'node:events';
import type { ProgressEvent } from '../progress.ts';
import { locate, mainCheckout, type Place } from '../records/locate.ts';
import { inLanes } from '../shared/concurrency.ts';
import { SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import { EntrantRun, type Track } from './entrant.ts';
import { checkOptions, digestOf, planRace } from './plan.ts';
import { describeRace, type RaceRecord, readRace, readRaces, requireRace, saveRace, withRace } from './store.ts';
import type { Race, RaceOptions, RaceRef } from './types.ts';

export async function placeOf(repo: string): Promise<Place> {
  const found = await locate(repo);
  return { ...found, repo: await mainCheckout(found) };
}

async function openRace(place: Place, options: RaceOptions): Promise<RaceRecord> {
  const { name, prompt, tasks } = options;
  if (prompt === undefined && !tasks) {
    const record = requireRace(place.repo, name);
    if (digestOf(options) === digestOf({})) return record;
    const hint = 'Give its name alone to resume it. Only its jobs and its time-out can change.';
    throw new SandboxError('RACE_EXISTS', `The race ${name} keeps the agents and the check that it began with.`, hint);
  }
  const record = readRace(place.repo, name) ?? (await planRace(place, options));
  if (record.digest === digestOf(options)) return record;
  const command = `ai sandbox race ${shellQuote(name)}`;
  const hint = `Choose another name, see that one with \`${command}\`, or remove it with \`${command} --rm\`.`;
  throw new SandboxError('RACE_EXISTS', `A race named ${name} exists, with another task or other agents.`, hint);
}

async function drive(place: Place, record: RaceRecord, options: RaceOptions): Promise<void> {
  // A listener that throws, or a record that cannot be saved, ends the race as an abort does.
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, signal);
  const said = new Set<string>();
  const track: Track = {
    place,
    race: record,
    signal,
    onProgress(event: ProgressEvent): void {
      if (!said.has(event.message)) options.onProgress?.(event);
      said.add(event.message);
    },
    changed(save): void {
      try {
        if (save) saveRace(place.repo, record);
        options.onUpdate?.(describeRace(place.repo, record));
      } catch (error) {
        failed.abort(error);
      }
    },
  };
  const open = record.entrants.filter(({ phase, error }) => phase !== 'done' || error);
  for (const entrant of open) Object.assign(entrant, { phase: 'queued', error: undefined });
  track.changed(true);
  // Those that an earlier command left at work have the first places.
  open.sort((a, b) => Number(!a.runId) - Number(!b.runId));
  await inLanes(open, record.jobs, async (entrant) => signal.aborted || new EntrantRun(track, entrant).run());
  signal.throwIfAborted();
}

/**
 * Gives a task to several agents, each in a sandbox of its own, and ranks their work. With only a name, or with the
 * same options again, it resumes. Aborting stops the agents; they go on if this process is killed.
 */
export async function race(options: RaceOptions): Promise<Race> {
  checkOptions(options);
  const place = await placeOf(options.repo);
  return withRace(place.repo, options.name, async () => {
    const record = await openRace(place, options);
    Object.assign(record, { jobs: options.jobs ?? record.jobs, timeoutMs: options.timeoutMs ?? record.timeoutMs });
    await drive(place, record, options);
    return describeRace(place.repo, record);
  });
}

/** How a repository's races stand. It starts nothing. */
export async function listRaces({ repo }: Pick<RaceRef, 'repo'>): Promise<Race[]> {
  const place = await locate(repo);
  return readRaces(place.repo).map((record) => describeRace(place.repo, record));
}
