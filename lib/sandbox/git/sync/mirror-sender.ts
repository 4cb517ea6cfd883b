import type { Peer } from '../../channel/calls.ts';
import { branchRef, type SandboxRecord } from '../../records/record.ts';
import type { Refs } from '../../shared/git.ts';
import type { Mirror } from '../../shared/git-protocol.ts';
import { lendObjects } from '../lend.ts';
import { mirrorOf, shallowOf, updateOf } from '../mirror.ts';
import { ANSWER } from './round.ts';

/** Passes the host's refs on to one sandbox: all of them where it is not known what it has, and then what changes. */
export class MirrorSender {
  /** What the sandbox last said that it has. */
  insideId: Mirror['id'] = null;
  #sent: Mirror | undefined;

  constructor(
    private readonly record: SandboxRecord,
    private readonly inside: Peer,
  ) {}

  async send(refs: Refs): Promise<void> {
    const { record, inside } = this;
    const [ref, { commonDir }] = [branchRef(record), record.repo];
    const shallow = shallowOf(commonDir);
    // A history that was deepened has new objects behind every ref.
    if (this.#sent?.id === this.insideId && this.#sent.shallow === shallow) {
      const now = { refs, shallow };
      const update = updateOf(this.#sent, refs, ref);
      if (!update) return this.#took({ ...now, id: this.insideId });
      await lendObjects(
        record,
        inside,
        Object.values(update.changes).flatMap((oid) => oid ?? []),
      );
      if (await inside.call('git.updateMirror', { update, ref }, ANSWER)) return this.#took({ ...now, id: update.id });
      this.insideId = null;
    }
    const mirror = mirrorOf(commonDir, refs, ref);
    if (mirror.id !== this.insideId) {
      await lendObjects(record, inside, Object.values(mirror.refs));
      await inside.call('git.mirror', { mirror, ref }, ANSWER);
    }
    // The listing itself is kept, which all of the repository's sandboxes share.
    this.#took({ ...mirror, refs });
  }

  #took(mirror: Mirror): void {
    this.#sent = mirror;
    this.insideId = mirror.id;
  }
}
