import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Services, Streamed } from '../channel/calls.ts';
import { encodeFrame, readFrame } from '../channel/frames.ts';
import { namesIn, unlessMissing } from '../shared/errors.ts';
import { FILES_UNIT, FileTree, filesBusy, UNFILLED_FILE } from '../shared/file-tree.ts';
import { Git } from '../shared/git.ts';
import type { Unit } from '../shared/git-protocol.ts';
import { INSIDE } from '../shared/layout.ts';
import { readMirror } from './git/mirror.ts';
import { gitOf, inTurn } from './git/services.ts';

const MAX_PARCEL_BYTES = 400 * 1024 ** 2;

const project = gitOf('');
const files = new FileTree(join(INSIDE.git, FILES_UNIT), project, INSIDE.git);

/** What a sandbox that shares no file system with the host needs besides. */
export const remoteServices: Services = {
  'remote.filled': () => existsSync(join(INSIDE.git, 'HEAD')) && !existsSync(join(INSIDE.git, UNFILLED_FILE)),

  /** Takes one frame of folders and files, writes them, and answers with a line: a dot, or what went wrong. */
  'remote.receive': ({ target }: { target: string }) =>
    new Streamed(async (stream) => {
      let answer = '.';
      try {
        for (const [name, mode, base64] of JSON.parse((await readFrame(stream, MAX_PARCEL_BYTES)).data.toString())) {
          const path = join(target, name);
          mkdirSync(base64 === undefined ? path : dirname(path), { recursive: true });
          if (base64 !== undefined) writeFileSync(path, base64, { encoding: 'base64', mode });
        }
      } catch (error) {
        answer = (error as Error).message;
      }
      stream.end(`${answer}\n`).resume();
    }),

  /** Docker can lose the workspace's volume alone. Sync would then delete the host's files too. */
  'remote.restoreFiles': inTurn(async () => {
    const begun = join(INSIDE.git, FILES_UNIT, 'restoring');
    if (!existsSync(begun) && readdirSync(INSIDE.workspace).some((name) => name !== '.git')) return false;
    await files.open();
    writeFileSync(begun, '');
    const any = await files.restore();
    rmSync(begun);
    return any;
  }),

  /** The index came with the times of the host's files, so each `git status` would read every file. */
  async 'remote.finishFill'({ submodules }: { submodules: { unit: Unit; path: string }[] }): Promise<void> {
    for (const { unit, path } of [{ unit: '', path: '' }, ...submodules]) {
      const git = new Git(join(INSIDE.git, unit), join(INSIDE.workspace, path));
      await git.run(['update-index', '-q', '--refresh'], { allowFailure: true });
    }
    rmSync(join(INSIDE.git, UNFILLED_FILE));
  },

  /** Which of the objects are missing here, and what a pack of them can leave out. Packs come whole or not at all. */
  async 'remote.lacks'({
    unit,
    oids,
    shallow,
  }: {
    unit: Unit;
    oids: string[];
    shallow?: string;
  }): Promise<{ lacks: string[]; has: string[] }> {
    const git = gitOf(unit);
    // The host's history has been deepened, so having a commit no longer means having all that it reaches.
    if (readMirror(git).shallow !== shallow) return { lacks: oids, has: [] };
    // In a partial clone, git fails on a file that it knows of and lacks.
    const present = new Set(await git.existing(oids).catch(() => []));
    const lacks = oids.filter((oid) => !present.has(oid));
    if (lacks.length === 0) return { lacks, has: [] };
    // Before the first pack, the refs name nothing.
    const tips = await git.refs().catch(() => ({}));
    return { lacks, has: [...new Set([...present, ...(await git.existing(Object.values(tips)))])] };
  },

  /** Takes a pack, and then sends one frame: empty, or with git's complaint. */
  'remote.unpack': ({ unit, promisor }: { unit: Unit; promisor: boolean }) =>
    new Streamed(async (input) => {
      const args = ['index-pack', '--stdin', ...(promisor ? ['--promisor'] : [])];
      const { exitCode, stderr } = await gitOf(unit).run(args, { input, allowFailure: true });
      input.end(encodeFrame(0, Buffer.from(exitCode === 0 ? '' : `${stderr} (exit code ${exitCode})`))).resume();
    }),

  'remote.readFiles': inTurn(async ({ last }: { last?: string }) => {
    await files.open();
    return files.read({ last }).catch(filesBusy);
  }),

  'remote.writeFiles': inTurn(({ from, to }: { from: string; to: string }) => files.write(from, to).catch(filesBusy)),

  /** The files of a folder of logs, as base64, or `null` where one has the size given. `first` is read first. */
  'remote.readLogs'({ folder, first, sizes }: { folder: string; first: string; sizes: Record<string, number> }) {
    const read = (name: string): [string, string | null][] =>
      unlessMissing(() => {
        const path = join(folder, name);
        const stat = statSync(path);
        if (!stat.isFile()) return [];
        return [[name, stat.size === sizes[name] ? null : readFileSync(path, 'base64')]];
      }) ?? [];
    const head = read(first);
    const rest = namesIn(folder).filter((name) => name !== first);
    return [...rest.flatMap(read), ...head];
  },
};
