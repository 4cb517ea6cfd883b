import { repositoryName } from '../records/names.ts';
import type { Repository } from '../records/record.ts';
import { statePath } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';

export interface Answers {
  /** The npm packages that the user has been asked about. */
  asked: string[];
  /** The system packages that they accepted for this repository's images. */
  packages: string[];
}

const answersPath = ({ commonDir }: Repository): string => statePath('needs', `${repositoryName(commonDir)}.json`);

export function readAnswers(repo: Repository): Answers {
  return readCached<Answers>(answersPath(repo)) ?? { asked: [], packages: [] };
}

export function saveAnswers(repo: Repository, answers: Answers): void {
  writeStored(answersPath(repo), answers);
}
