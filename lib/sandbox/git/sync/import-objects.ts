import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Peer } from '../../channel/calls.ts';
import { SandboxError } from '../../shared/errors.ts';
import { type Git, NO_FETCH } from '../../shared/git.ts';
import { lfsPath, type Unit } from '../../shared/git-protocol.ts';
import { makeFolderIn } from '../../shared/make-folder.ts';

const MAX_PACK_BYTES = 4 * 1024 ** 3;
const MAX_LFS_BYTES = 16 * 1024 ** 3;
const STALL_MS = 60_000;
/** As in git: fewer objects are stored loose, so that each commit does not add a pack. */
const UNPACK_LIMIT = 100;
const PACK_HEADER_BYTES = 12;

export interface Source {
  inside: Peer;
  unit: Unit;
  /** The host's repository for that unit. */
  git: Git;
  /** Tells this sandbox's temporary files from another's. */
  id: string;
  signal: AbortSignal;
}

async function receive<T>(
  { inside, unit }: Source,
  service: string,
  params: object,
  use: (stream: Duplex, result: unknown) => Promise<T>,
): Promise<T> {
  const { stream, result } = await inside.open(service, { unit, ...params }, { timeoutMs: STALL_MS });
  (stream as Duplex & { setTimeout(ms: number, then: () => void): void }).setTimeout(STALL_MS, () => stream.destroy());
  try {
    return await use(stream, result);
  } finally {
    stream.destroy();
  }
}

function objectCount(pack: Duplex): Promise<number> {
  return new Promise((resolve) => {
    const done = (count: number): void => {
      pack.off('readable', read);
      resolve(count);
    };
    const read = (): void => {
      const header: Buffer | null = pack.read(PACK_HEADER_BYTES);
      if (!header) return;
      pack.unshift(header);
      done(header.length < PACK_HEADER_BYTES ? 0 : header.readUInt32BE(8));
    };
    pack
      .on('readable', read)
      .once('end', () => done(0))
      .once('close', () => done(0));
  });
}

/** Whether the repository has these objects and all that they reach. The walk ends at what `ends` name. */
async function isComplete(
  { git, signal }: Source,
  tips: string[],
  ends: { haves: string[]; branches: boolean },
  env?: NodeJS.ProcessEnv,
): Promise<boolean> {
  const input = [...tips, ...ends.haves.map((oid) => `^${oid}`), ''].join('\n');
  const branches = ends.branches ? ['--not', '--branches', '--remotes'] : [];
  const args = ['rev-list', '--objects', '--quiet', '--missing=allow-promisor', '--stdin', ...branches];
  return (await git.run(args, { input, env: { ...env, ...NO_FETCH }, signal, allowFailure: true })).exitCode === 0;
}

/** Moves checked objects into the store. None that is there is replaced, and a pack's index comes last. */
function admit(quarantine: string, store: string): void {
  const files = readdirSync(quarantine, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /^([0-9a-f]{2}\/[0-9a-f]+|pack\/pack-\w+\.\w+)$/.test(name),
  );
  for (const name of files.sort((a, b) => Number(a.endsWith('.idx')) - Number(b.endsWith('.idx')))) {
    makeFolderIn(store, dirname(join(store, name)));
    if (!existsSync(join(store, name))) renameSync(join(quarantine, name), join(store, name));
  }
}

/** `git gc` removes a folder of this name that a crash left. */
export function quarantineOf(gitDir: string, id: string): string {
  return join(gitDir, 'objects', `tmp_objdir-agent-infra-${id}`);
}

async function importPack(source: Source, wants: string[], haves: string[], trustMirror: boolean): Promise<void> {
  const { git, signal } = source;
  const store = join(git.gitDir, 'objects');
  const quarantine = quarantineOf(git.gitDir, source.id);
  const env = {
    GIT_OBJECT_DIRECTORY: quarantine,
    GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(store),
    ...NO_FETCH,
  };
  rmSync(quarantine, { recursive: true, force: true });
  makeFolderIn(store, join(quarantine, 'pack'));
  try {
    const onHaves = await receive(source, 'git.pack', { wants, haves, trustMirror }, async (input, result) => {
      const count = await objectCount(input);
      const unpack = count < UNPACK_LIMIT ? ['unpack-objects', '-q'] : ['index-pack', '--stdin'];
      if (count > 0)
        await git.run([...unpack, '--strict', `--max-input-size=${MAX_PACK_BYTES}`], { input, env, signal });
      return (result as { onHaves?: unknown } | undefined)?.onHaves === true;
    });
    // A sandbox that lies here only makes the walk longer.
    if (!(await isComplete(source, wants, { haves, branches: !onHaves }, env)))
      throw new Error('some objects are missing');
    admit(quarantine, store);
  } finally {
    rmSync(quarantine, { recursive: true, force: true });
  }
}

/**
 * Brings `wants` from the sandbox into the host's store, with the checks of a fetch that distrusts its server: each
 * object is well formed, and everything that they reach is there. Otherwise the store is left as it was.
 */
export async function importObjects(source: Source, wants: string[], haves: string[]): Promise<void> {
  try {
    // The host may have deleted and pruned a branch that the sandbox takes it to have.
    await importPack(source, wants, haves, true).catch(() => importPack(source, wants, haves, false));
  } catch (error) {
    const { message, code } = error as SandboxError;
    if (source.signal.aborted || code === 'CHANNEL_LOST' || /No space left|ENOSPC/.test(message)) throw error;
    const hint =
      'Run `git fsck` in the sandbox, and amend or drop what it names. The work stays in the sandbox meanwhile.';
    throw new SandboxError('SYNC_REFUSED', `The host refused the sandbox's objects: ${message.slice(0, 400)}`, hint);
  }
}

/** Brings the LFS files that the host lacks, each checked against its name. */
export async function importLfsFiles(source: Source, oids: string[]): Promise<void> {
  if (oids.length === 0) return;
  const storage = resolve(source.git.gitDir, (await source.git.text(['config', '--default=', 'lfs.storage'])) || 'lfs');
  for (const oid of oids) {
    const path = lfsPath(oid, storage);
    if (existsSync(path)) continue;
    const aside = join(storage, `tmp/agent-infra-${source.id}`);
    makeFolderIn(source.git.gitDir, dirname(aside));
    const hash = createHash('sha256');
    async function* hashed(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
      let size = 0;
      for await (const chunk of chunks) {
        size += chunk.length;
        if (size > MAX_LFS_BYTES) return;
        hash.update(chunk);
        yield chunk;
      }
    }
    try {
      await receive(source, 'git.lfs', { oid }, (stream) => pipeline(stream, hashed, createWriteStream(aside)));
      if (hash.digest('hex') !== oid) {
        throw new SandboxError(
          'SYNC_REFUSED',
          `The LFS file ${oid} is damaged or over 16 GiB.`,
          'Run `git lfs fsck` in the sandbox.',
        );
      }
      makeFolderIn(source.git.gitDir, dirname(path));
      renameSync(aside, path);
    } finally {
      rmSync(aside, { force: true });
    }
  }
}
