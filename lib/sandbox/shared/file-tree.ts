import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from './atomic-write.ts';
import { bytePath, fromLatin1, nulInput } from './byte-paths.ts';
import { SandboxError, unlessMissing } from './errors.ts';
import { GITLINK_MODE, Git } from './git.ts';
import { records } from './text.ts';

// Paths here are latin1 strings, which keep a name that is not UTF-8 byte for byte.

/** Where a remote sandbox keeps its FileTree, from its git directory. Packs name it as they name a submodule. */
export const FILES_UNIT = 'agent-infra/files';
/** A file in a remote sandbox's git directory, from when that is sent until the objects and files have come too. */
export const UNFILLED_FILE = 'agent-infra/unfilled';

/** A file's mode and id, as `update-index --index-info` takes them. The mode of an absent one is zeros. */
export type Entry = string;

export const isPresent = (entry: Entry): boolean => !entry.startsWith('000000');

/** `a` and `a/b` for `a/b/c`. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

const PRUNE_EVERY_MS = 60_000;
const BYTES = { encoding: 'latin1' } as const;
/**
 * A checkout's files as git trees: committed or not, and byte for byte, with no filter or change of line ends. It has a
 * git directory of its own, so the project's index and objects are only read.
 */
export class FileTree {
  readonly git: Git;

  constructor(
    gitDir: string,
    private readonly project: Git,
    /** Has the project's objects and its `info/exclude`. */
    private readonly commonDir: string,
  ) {
    this.git = new Git(gitDir, project.workTree);
  }

  #file(name: string): string {
    return join(this.git.gitDir, name);
  }

  #onDisk(path: string): Buffer {
    return bytePath(this.git.workTree as string, path);
  }

  /** Finds nothing behind a link. */
  #stat(path: string): Stats | undefined {
    const stat = (one: string): Stats | undefined => lstatSync(this.#onDisk(one), { throwIfNoEntry: false });
    return foldersAbove(path).every((folder) => stat(folder)?.isDirectory()) ? stat(path) : undefined;
  }

  /** The files and links at or below a path. A nested repository is one name that ends in a slash. */
  #filesAt(path: string): string[] {
    const stat = this.#stat(path);
    if (!stat?.isDirectory()) return stat?.isFile() || stat?.isSymbolicLink() ? [path] : [];
    const names = readdirSync(this.#onDisk(path), BYTES);
    return names.includes('.git') ? [`${path}/`] : names.flatMap((name) => this.#filesAt(`${path}/${name}`));
  }

  async #list(git: Git, flags: string[]): Promise<string[]> {
    return records((await git.run(['ls-files', '-z', ...flags], BYTES)).stdout, '\0');
  }

  async #add(paths: string[]): Promise<void> {
    // A name that ends in a slash is a nested repository's.
    const files = paths.filter((path) => !path.endsWith('/'));
    const args = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];
    if (files.length > 0) await this.git.run(args, { input: nulInput(files) });
  }

  /** Comes before any other call. Nobody else may be using the directory. */
  async open(): Promise<void> {
    if (!existsSync(this.#file('info/attributes'))) {
      const format = await this.project.text(['rev-parse', '--show-object-format']);
      await this.git.run(['init', '--quiet', '--template=', `--object-format=${format}`]);
      mkdirSync(this.#file('info'), { recursive: true });
      writeAtomic(this.#file('pruned'), '');
      writeAtomic(this.#file('info/attributes'), '* -text -filter -ident -working-tree-encoding\n');
    }
    writeAtomic(this.#file('objects/info/alternates'), `${join(this.commonDir, 'objects')}\n`);
    const exclude = unlessMissing(() => readFileSync(join(this.commonDir, 'info/exclude')));
    writeAtomic(this.#file('info/exclude'), exclude ?? '');
    rmSync(this.#file('index.lock'), { force: true });
  }

  /**
   * The tree of the files as they are now. An ignored file is in it only if the project tracks it, an earlier tree had
   * it, or `ignored` is set. `last` is such a tree, for when the index is lost.
   */
  async read({ last, ignored }: { last?: string; ignored?: boolean } = {}): Promise<string> {
    if (last && !existsSync(this.#file('index'))) await this.git.run(['read-tree', last], { allowFailure: true });
    await this.git.run(['add', '--update']);
    await this.#prune(last);
    const [added, forced] = await Promise.all([
      this.#list(this.git, ['--others', ...(ignored ? [] : ['--exclude-standard'])]),
      this.#list(this.project, ['--cached', '--ignored', '--exclude-standard']),
    ]);
    const isFile = (path: string): boolean => this.#stat(path)?.isDirectory() === false;
    await this.#add([...added, ...forced.filter(isFile)]);
    return this.git.text(['write-tree']).catch((error) => {
      // The project's `gc` has dropped an object that was borrowed. The next try hashes every file again.
      rmSync(this.#file('index'), { force: true });
      throw error;
    });
  }

  /** Drops the files' earlier versions, or a log that grows would leave a whole copy at each sync. */
  async #prune(last: string | undefined): Promise<void> {
    const mark = this.#file('pruned');
    if (Date.now() - (lstatSync(mark, { throwIfNoEntry: false })?.mtimeMs ?? 0) < PRUNE_EVERY_MS) return;
    writeAtomic(mark, '');
    await this.git.run(['prune', ...(await this.git.existing(last ? [last] : []))], { allowFailure: true });
  }

  /** Writes the files as they were last read. Gives whether there were any. */
  async restore(): Promise<boolean> {
    await this.git.run(['checkout-index', '--all', '--force', '--index']);
    return (await this.#list(this.git, [])).length > 0;
  }

  /** By path, the two entries of each file that differs. */
  async diff(from: string, to: string): Promise<Map<string, [from: Entry, to: Entry]>> {
    if (from === to) return new Map();
    const { stdout } = await this.git.run(['diff-tree', '-r', '-z', '--no-renames', from, to], BYTES);
    const rows = [...stdout.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g)];
    return new Map(rows.map(([, a, b, x, y, path = '']) => [path, [`${a} ${x}`, `${b} ${y}`]]));
  }

  /** The tree with some entries replaced. */
  async overlay(tree: string, entries: [path: string, entry: Entry][]): Promise<string> {
    if (entries.length === 0) return tree;
    const env = this.#scratchIndex();
    const ordered = entries.toSorted(([, a], [, b]) => Number(isPresent(a)) - Number(isPresent(b)));
    await this.git.run(['read-tree', tree], { env });
    const input = nulInput(ordered.map(([path, entry]) => `${entry}\t${path}`));
    await this.git.run(['update-index', '-z', '--index-info'], { env, input });
    return this.git.text(['write-tree', '--missing-ok'], { env });
  }

  #scratchIndex(): NodeJS.ProcessEnv {
    rmSync(this.#file('scratch.lock'), { force: true });
    return { GIT_INDEX_FILE: this.#file('scratch') };
  }

  /** Writes some of a tree's files below another folder. */
  async copyOut(tree: string, paths: string[], folder: string): Promise<void> {
    const env = this.#scratchIndex();
    await this.git.run(['read-tree', tree], { env });
    await this.git.run(['checkout-index', `--prefix=${folder}/`, '-z', '--stdin'], { env, input: nulInput(paths) });
  }

  /**
   * Git overwrites an ignored file without a word. One that is in the way joins the tree, and so counts as an edit. The
   * disk is asked, since git lists nothing in a nested repository or behind a gitlink, and the disk may ignore case.
   */
  async #protectIgnored(from: string, to: string): Promise<void> {
    const changes = [...(await this.diff(from, to))];
    const isFile = (entry: Entry): boolean => isPresent(entry) && !entry.startsWith(GITLINK_MODE);
    const added = changes.filter(([, [before, after]]) => !isFile(before) && isPresent(after)).map(([path]) => path);
    const taken = [
      ...added.flatMap((path) => this.#filesAt(path)),
      ...[...new Set(added.flatMap(foldersAbove))].filter((path) => this.#stat(path)?.isDirectory() === false),
    ];
    if (taken.length === 0) return;
    const removed = changes.filter(([, [before, after]]) => isFile(before) && !isPresent(after));
    const leaving = new Set(removed.flatMap(([path]) => this.#stat(path)?.ino ?? []));
    const inTheWay = taken.filter((path) => !leaving.has(this.#stat(path)?.ino ?? -1));
    if (inTheWay.length === 0) return;
    await this.#add(inTheWay);
    throw new Error(`${fromLatin1(inTheWay[0] ?? '')} is in the way.`);
  }

  /** Changes the files from the tree that `read` gave to another. It refuses where one has been edited since. */
  async write(from: string, to: string): Promise<void> {
    if (from === to) return;
    await this.#protectIgnored(from, to);
    await this.git.run(['-c', 'checkout.workers=0', 'read-tree', '-m', '-u', from, to]);
  }
}

/** Files that are being written make git fail, so sync tries again before it tells anyone. */
export function filesBusy(error: Error): never {
  const hint = 'Sync tries again by itself. If this lasts, move that file away or have git ignore it.';
  throw new SandboxError('GIT_BUSY', `The files could not be synced. ${error.message.slice(0, 500)}`, hint);
}
