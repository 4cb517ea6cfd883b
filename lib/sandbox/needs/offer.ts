import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { projectsIn } from '../../runtimes/projects.ts';
import { addGrants } from '../network/grants.ts';
import type { Repository } from '../records/record.ts';
import { readAnswers, saveAnswers } from './answers.ts';
import { GRADLE_WRAPPER, type Need, needsIn } from './known.ts';

const LOCKFILES = ['package-lock.json', 'npm-shrinkwrap.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock'];
const MAX_LOCKFILE_BYTES = 64 * 1024 * 1024;

export interface Offer extends Omit<Need, 'name'> {
  names: string[];
}

/** What the main checkout's dependencies need, that the user has not been asked about. */
export function pendingOffer(repo: Repository): Offer | undefined {
  const { root = '' } = repo;
  const files = [...(root ? projectsIn(root) : [])].flatMap(([folder, names]) =>
    names.map((name) => join(root, folder, name)),
  );
  const texts = files
    .filter((path) => LOCKFILES.includes(basename(path)))
    .flatMap((path) => {
      const stat = statSync(path, { throwIfNoEntry: false });
      return stat?.isFile() && stat.size <= MAX_LOCKFILE_BYTES ? readFileSync(path, 'utf8') : [];
    });
  const { asked } = readAnswers(repo);
  const wrapper = files.some((path) => basename(path) === 'gradlew') ? [GRADLE_WRAPPER] : [];
  const needs = [...needsIn(texts.join('\n')), ...wrapper].filter(({ name }) => !asked.includes(name));
  const all = (key: 'hosts' | 'packages'): string[] => [...new Set(needs.flatMap((need) => need[key]))];
  return needs.length > 0
    ? { names: needs.map(({ name }) => name), hosts: all('hosts'), packages: all('packages') }
    : undefined;
}

export async function answerOffer(repo: Repository, offer: Offer, accepted: boolean): Promise<void> {
  const { asked, packages } = readAnswers(repo);
  if (accepted) await addGrants(repo.commonDir, offer.hosts, false);
  saveAnswers(repo, {
    asked: [...asked, ...offer.names],
    packages: [...packages, ...(accepted ? offer.packages : [])],
  });
}
