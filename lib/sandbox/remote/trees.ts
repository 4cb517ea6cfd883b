import { join } from 'node:path';
import * as v from 'valibot';
import type { Peer } from '../channel/calls.ts';
import { importObjects } from '../git/sync/import-objects.ts';
import { oid } from '../git/sync/inside-state.ts';
import { filesFolder, type SandboxRecord, worktreeGit } from '../records/record.ts';
import { FILES_UNIT, FileTree, filesBusy } from '../shared/file-tree.ts';
import { readCached, writeStored } from '../state/store.ts';
import { checkExtent } from './extent.ts';
import { sendPack } from './objects.ts';

/** Time to hash or write a large checkout. */
export const FILES_ANSWER = { timeoutMs: 600_000 };

/** The files of the host's worktree and of a remote sandbox, as trees in a store on the host. */
export class Trees {
  readonly host: FileTree;

  constructor(
    private readonly record: SandboxRecord,
    private readonly inside: Peer,
    private readonly signal: AbortSignal = new AbortController().signal,
  ) {
    this.host = new FileTree(filesFolder(record), worktreeGit(record), record.repo.commonDir);
  }

  get #baseFile(): string {
    return join(filesFolder(this.record), 'base.json');
  }

  /** Each file as it was when both sides last had it alike. */
  get base(): string | undefined {
    return readCached<{ tree: string }>(this.#baseFile)?.tree;
  }

  set base(tree: string) {
    if (tree !== this.base) writeStored(this.#baseFile, { tree });
  }

  async readHost(ignored = false): Promise<string> {
    await this.host.open();
    return this.host.read({ last: this.base, ignored }).catch(filesBusy);
  }

  async readSandbox(): Promise<string> {
    return v.parse(oid, await this.inside.call('remote.readFiles', { last: this.base }, FILES_ANSWER));
  }

  /** Brings a tree of the sandbox's into the store, with the checks that its commits get. */
  async fetch(tree: string, haves: string[]): Promise<void> {
    const { inside, signal, host } = this;
    const known = await host.git.existing(haves);
    const source = { inside, unit: FILES_UNIT, git: host.git, id: this.record.id, signal };
    if (!known.includes(tree)) await importObjects(source, [tree], known);
    await checkExtent(host.git, tree, signal);
  }

  /** Changes the sandbox's files. `commit` is one that it has. */
  async writeSandbox(from: string, to: string, commit: string): Promise<void> {
    if (from === to) return;
    const { inside, signal, host } = this;
    await sendPack({ inside, unit: FILES_UNIT, git: host.git, signal }, [to], [from, `${commit}^{tree}`]);
    await inside.call('remote.writeFiles', { from, to }, FILES_ANSWER);
  }
}
