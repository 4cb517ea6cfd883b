import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { shortHash, slug } from '../records/names.ts';
import { type Repository, repositoryFolder } from '../records/record.ts';
import { namesIn, SandboxError } from '../shared/errors.ts';
import { shellQuote } from '../shared/text.ts';
import { isLocked, tryLock } from '../state/lock.ts';
import { readCached, readStored, writeStored } from '../state/store.ts';
import { rank } from './rank.ts';
import type { Entrant, Race, RaceSpec, RaceTask } from './types.ts';

export interface EntrantRecord extends Entrant {
  /** Saved before the run begins, so that a resumed race can tell whether it did. */
  runId?: string;
}

export interface RaceRecord extends Pick<RaceSpec, 'check' | 'profile' | 'config'> {
  name: string;
  createdAt: string;
  /** Of what was asked, to tell the same command from another with the same name. */
  digest: string;
  /** `base` is the ref that `commit` was taken from, or the commit again. */
  start: { base: string; commit: string };
  jobs: number;
  timeoutMs: number;
  tasks: Required<RaceTask>[];
  entrants: EntrantRecord[];
}

const folderOf = (repo: Repository): string => repositoryFolder(repo, 'races');
const fileOf = (repo: Repository, name: string): string =>
  join(folderOf(repo), `${slug(name, 28)}-${shortHash(name)}.json`);
const lockOf = (repo: Repository, name: string): string => `race-${shortHash(repo.commonDir, name)}`;

export function readRace(repo: Repository, name: string): RaceRecord | undefined {
  return readStored<RaceRecord>(fileOf(repo, name));
}

export function requireRace(repo: Repository, name: string): RaceRecord {
  const record = readRace(repo, name);
  if (record) return record;
  const others = readRaces(repo).map((other) => other.name);
  const known = others.length > 0 ? ` These exist: ${others.join(', ')}.` : '';
  const hint = `Start it with \`ai sandbox race ${shellQuote(name)} -p <task>\`.${known}`;
  throw new SandboxError('RACE_NOT_FOUND', `There is no race named ${name} in this repository.`, hint);
}

/** Oldest first. */
export function readRaces(repo: Repository): RaceRecord[] {
  return namesIn(folderOf(repo))
    .flatMap((file) => (file.endsWith('.json') && readCached<RaceRecord>(join(folderOf(repo), file))) || [])
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}

export function saveRace(repo: Repository, record: RaceRecord): void {
  writeStored(fileOf(repo, record.name), record, { durable: true });
}

export function forgetRace(repo: Repository, name: string): void {
  rmSync(fileOf(repo, name), { force: true });
}

/** One command drives a race at a time. Another is refused, since the wait could be hours. */
export async function withRace<T>(repo: Repository, name: string, work: () => Promise<T>): Promise<T> {
  const release = tryLock(lockOf(repo, name));
  if (!release) {
    const hint = 'Watch it with `ai sandbox top`, or end that command first.';
    throw new SandboxError('RACE_BUSY', `Another command is running the race ${name}.`, hint);
  }
  try {
    return await work();
  } finally {
    release();
  }
}

export function describeRace(repo: Repository, record: RaceRecord): Race {
  const { name, createdAt, start, check, tasks } = record;
  const entrants = record.entrants.map(({ runId: _runId, ...entrant }) => entrant);
  const finished = entrants.every(({ phase }) => phase === 'done');
  return {
    name,
    state: finished ? 'finished' : isLocked(lockOf(repo, name)) ? 'running' : 'interrupted',
    createdAt,
    base: start.commit,
    check,
    tasks,
    entrants: tasks.flatMap((task) => rank(entrants.filter((entrant) => entrant.task === task.name))),
  };
}
