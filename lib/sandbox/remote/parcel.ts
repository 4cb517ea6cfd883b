import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { nextLine } from '../backends/command-stream.ts';
import { backendOf } from '../backends/index.ts';
import { workerOf } from '../broker/client.ts';
import { encodeFrame, encodeJson } from '../channel/frames.ts';
import { readTemplate } from '../package-files.ts';
import type { Operation } from '../progress.ts';
import { type BaseRecord, instanceOf, type SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import type { Unit } from '../shared/git-protocol.ts';
import { INSIDE, plainNodeArgv } from '../shared/layout.ts';
import { printable } from '../shared/text.ts';
import { readUntrusted } from '../state/untrusted-file.ts';
import type { Copy } from './plan.ts';

const TIMEOUT_MS = 300_000;
/** A parcel travels as one line of JSON. */
const MAX_BYTES = 256 * 1024 ** 2;

/** By relative path, a file's mode and content as base64. A folder has neither. */
type Item = [path: string, mode?: number, base64?: string];

/** What templates/remote/receive.cjs writes into one folder. */
export interface Parcel {
  target: string;
  how: Copy['how'] | 'write';
  items: Item[];
}

export function textItem(path: string, text: string): Item {
  return [path, 0o644, Buffer.from(text).toString('base64')];
}

/** The `.git` file of the project or of a submodule, by its path in the workspace. */
export function pointerItem(path: string, unit: Unit): Item {
  return textItem(join(path, '.git'), `gitdir: ${join(INSIDE.git, unit)}\n`);
}

/** A folder's folders and regular files. Gives `undefined` where they are larger than `maxBytes`. */
export function itemsOf(source: string, maxBytes: number = MAX_BYTES): Item[] | undefined {
  const items: Item[] = [];
  let room = maxBytes;
  const walk = (folder: string): boolean =>
    readdirSync(join(source, folder)).every((name) => {
      const path = join(folder, name);
      const stat = lstatSync(join(source, path), { throwIfNoEntry: false });
      room -= path.length + (stat?.isFile() ? stat.size : 0);
      if (room < 0) return false;
      if (stat?.isDirectory()) return items.push([path]) > 0 && walk(path);
      // Sandboxes on this machine can write the share folders.
      const data = stat?.isFile() && readUntrusted(source, path, maxBytes);
      if (stat && data) items.push([path, stat.mode & 0o777, data.toString('base64')]);
      return true;
    });
  return walk('') ? items : undefined;
}

export function notSent(why: string): SandboxError {
  const hint =
    'Check that the engine has disk space, and that the image has Node 18 or newer. With `image.layer = false`, see docs/remote.md for the folders that it needs.';
  return new SandboxError(
    'START_FAILED',
    `The sandbox's files could not be sent: ${printable(why).slice(0, 500)}`,
    hint,
  );
}

/** Starts what takes the parcels in a sandbox that has no worker yet. Returns once it may be sent them. */
export async function openReceiver(record: BaseRecord, operation: Operation): Promise<Duplex> {
  const { engine } = record;
  // The variables name files that have not come yet.
  const command = plainNodeArgv('-e', readTemplate('remote/receive.cjs'));
  const { admit, dial } = backendOf(engine);
  const stream = await (admit ?? dial)?.(engine, instanceOf(record), command, operation);
  if (!stream) throw new Error(`${engine.backend} has no way to reach a sandbox.`);
  return stream;
}

async function awaitReceipt(record: BaseRecord, stream: Duplex, signal?: AbortSignal): Promise<void> {
  const { engine } = record;
  const answer = await nextLine(stream, TIMEOUT_MS, signal).finally(() => stream.destroy());
  if (answer === '.') return;
  const words = backendOf(engine).lastWords(engine, instanceOf(record));
  throw notSent(`${answer ?? 'the connection ended.'} ${await words.catch(() => '')}`.trim());
}

export function sendToReceiver(
  record: BaseRecord,
  stream: Duplex,
  parcels: Parcel[],
  { signal }: Operation,
): Promise<void> {
  stream.write(`${JSON.stringify(parcels)}\n`);
  return awaitReceipt(record, stream, signal);
}

/** Writes files into a folder of a sandbox whose worker runs. */
export async function sendByWorker(
  record: SandboxRecord,
  target: string,
  items: Item[],
  { signal }: Operation,
): Promise<void> {
  const { stream } = await workerOf(record).open('remote.receive', { target }, { timeoutMs: TIMEOUT_MS });
  stream.write(encodeFrame(0, encodeJson(items)));
  await awaitReceipt(record, stream, signal);
}
