import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomic } from '../../shared/atomic-write.ts';
import { unlessMissing } from '../../shared/errors.ts';
import { readCached, writeStored } from '../../state/store.ts';
import { formatDocument, parseDocument } from './documents.ts';
import { isSame, mergeThreeWay, type Table, tableAt } from './merge.ts';

/** Holds the stamp of the seed that a folder last took. */
export const STAMP_FILE = '.agent-infra/stamp';
const BASE_FILE = '.agent-infra/seed.json';

/** What the host gives one folder, by relative path. It holds no secret. */
export interface Seed {
  stamp: string;
  files: Record<string, { base64: string; executable: boolean }>;
  documents: Record<string, Table>;
}

/** What the folder was last given, to tell the host's changes from the sandbox's. */
interface Base {
  hashes: Record<string, string>;
  documents: Record<string, Table>;
}

function hashOf(data: Buffer | undefined): string | undefined {
  return data && createHash('sha256').update(data).digest('base64url');
}

function write(path: string, data: string | Buffer, executable = false): void {
  mkdirSync(dirname(path), { recursive: true });
  writeAtomic(path, data, { mode: executable ? 0o755 : 0o644 });
}

async function applyDocument(path: string, base: Table | undefined, host: Table | undefined): Promise<void> {
  const text = unlessMissing(() => readFileSync(path, 'utf8'));
  const inside = text === undefined ? undefined : await parseDocument(path, text);
  // A file that is gone is made again, since the agent cannot reach its model without it.
  const merged = inside ? mergeThreeWay(base, host, inside) : host;
  if (!isSame(merged, inside)) write(path, await formatDocument(path, tableAt(merged)));
}

/**
 * Brings a seed into a folder, keeping whatever was changed there, and gives the problems that it met. It follows
 * links, so it runs inside the sandbox, or on a folder that no sandbox has had yet.
 */
export async function applySeed(folder: string, seed: Seed): Promise<string[]> {
  const base = readCached<Base>(join(folder, BASE_FILE)) ?? { hashes: {}, documents: {} };
  const hashes = new Map(Object.entries(base.hashes));
  const files = new Map(Object.entries(seed.files));
  const problems: string[] = [];
  for (const name of new Set([...hashes.keys(), ...files.keys()])) {
    const file = files.get(name);
    const data = file && Buffer.from(file.base64, 'base64');
    const [path, hash] = [join(folder, name), hashOf(data)];
    try {
      if (hashOf(unlessMissing(() => readFileSync(path))) === hashes.get(name)) {
        if (data) write(path, data, file.executable);
        else rmSync(path, { force: true });
      }
      if (hash) hashes.set(name, hash);
      else hashes.delete(name);
    } catch (error) {
      problems.push(`${path}: ${(error as Error).message}`);
    }
  }
  for (const name of Object.keys({ ...base.documents, ...seed.documents })) {
    try {
      await applyDocument(join(folder, name), base.documents[name], seed.documents[name]);
      base.documents[name] = seed.documents[name] ?? {};
    } catch (error) {
      problems.push(`${join(folder, name)}: ${(error as Error).message}`);
    }
  }
  writeStored(join(folder, BASE_FILE), { hashes: Object.fromEntries(hashes), documents: base.documents });
  // With no stamp, the next start tries again.
  writeAtomic(join(folder, STAMP_FILE), problems.length > 0 ? '' : seed.stamp);
  return problems;
}
