import { basename, join } from 'node:path';
import { Git, type Refs } from '../../shared/git.ts';
import { MIRRORED_PREFIXES } from '../../shared/git-protocol.ts';
import { FolderWatch } from '../../shared/watch.ts';

/** Hears which loose ref changed, or `undefined` where any may have. */
type Listener = (ref: string | undefined) => void;

const POLL_MS = 1000;
const repositories = new Map<string, HostRefs>();

/** One repository's refs, watched and read once for all of its sandboxes. */
export class HostRefs {
  readonly #listeners = new Set<Listener>();
  readonly #watches: FolderWatch[];
  readonly #poll: NodeJS.Timeout | undefined;
  #refs: Promise<Refs> | undefined;

  private constructor(private readonly commonDir: string) {
    const loose = new FolderWatch((path) => path.endsWith('.lock') || this.#changed(path.slice(commonDir.length + 1)));
    for (const prefix of MIRRORED_PREFIXES) loose.add(join(commonDir, prefix), { deep: true });
    const packed = new FolderWatch((path) => {
      const name = basename(path);
      if (name === 'remotes') loose.add(path, { deep: true });
      if (['remotes', 'packed-refs', 'tables.list', 'shallow'].includes(name)) this.#changed(undefined);
    });
    for (const folder of ['', 'refs', 'reftable']) packed.add(join(commonDir, folder));
    this.#watches = [loose, packed];
    if (!loose.complete || !packed.complete) this.#poll = setInterval(() => this.#changed(undefined), POLL_MS).unref();
  }

  static subscribe(commonDir: string, listener: Listener): HostRefs {
    const refs = repositories.get(commonDir) ?? new HostRefs(commonDir);
    repositories.set(commonDir, refs);
    refs.#listeners.add(listener);
    return refs;
  }

  unsubscribe(listener: Listener): void {
    this.#listeners.delete(listener);
    if (this.#listeners.size > 0) return;
    repositories.delete(this.commonDir);
    clearInterval(this.#poll);
    for (const watch of this.#watches) watch.close();
  }

  read(): Promise<Refs> {
    this.#refs ??= new Git(this.commonDir).refs(...MIRRORED_PREFIXES);
    this.#refs.catch(() => this.forget());
    return this.#refs;
  }

  forget(): void {
    this.#refs = undefined;
  }

  #changed(ref: string | undefined): void {
    this.forget();
    for (const listener of this.#listeners) listener(ref);
  }
}
