import { randomBytes } from 'node:crypto';
import { readlinkSync, symlinkSync } from 'node:fs';
import { codeOf, unlessMissing } from '../shared/errors.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';

/** Tells this state folder from all others. Its path does not: the users of one remote engine may have the same. */
export function ownerId(): string {
  const path = statePath('owner');
  const known = unlessMissing(() => readlinkSync(path));
  if (known) return known;
  try {
    makePrivateFolder(statePath());
    // A link is made whole or not at all, so commands that race agree.
    symlinkSync(randomBytes(8).toString('hex'), path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return readlinkSync(path);
}
