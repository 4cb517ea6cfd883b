import { type FSWatcher, lstatSync, readdirSync, watch } from 'node:fs';
import { join } from 'node:path';

/**
 * Watches folders, one watch each. Node's own recursive mode takes a watch for every file on Linux, and a repository
 * can have ten thousand refs.
 */
export class FolderWatch {
  /** False once the system has refused a watch, so that a change may go unseen. */
  complete = true;
  #watchers = new Map<string, FSWatcher>();

  constructor(private readonly onChange: (path: string) => void) {}

  /** Watches a folder if it exists, and with `deep` the folders that are or come to be below it. */
  add(folder: string, { deep = false }: { deep?: boolean } = {}): this {
    try {
      if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return this.#drop(folder);
      const watcher = watch(folder, { persistent: false }, (event, name) => {
        const path = join(folder, name ?? '');
        if (deep && event === 'rename') this.add(path, { deep });
        this.onChange(path);
      });
      this.#drop(folder).#watchers.set(
        folder,
        watcher.on('error', () => this.#drop(folder)),
      );
      for (const entry of deep ? readdirSync(folder, { withFileTypes: true }) : []) {
        if (entry.isDirectory()) this.add(join(folder, entry.name), { deep });
      }
    } catch (error) {
      if (!['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) this.complete = false;
    }
    return this;
  }

  close(): void {
    for (const folder of this.#watchers.keys()) this.#drop(folder);
  }

  #drop(folder: string): this {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
    return this;
  }
}
