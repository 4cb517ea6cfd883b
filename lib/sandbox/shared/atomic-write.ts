import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';

export interface WriteOptions {
  mode?: number;
  /** Waits for the disk, for files that must survive a power cut. */
  durable?: boolean;
}

/** Replaces a file in one step, so that a reader or a crash sees the old text or the new. */
export function writeAtomic(path: string, data: string | Buffer, { mode = 0o600, durable }: WriteOptions = {}): void {
  const aside = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(aside, data, { mode, flush: durable });
    renameSync(aside, path);
  } catch (error) {
    rmSync(aside, { force: true });
    throw error;
  }
}

/** Leaves a file that has the content already as it is. */
export function writeIfChanged(path: string, data: string | Buffer, options?: WriteOptions): void {
  if (!existsSync(path) || !readFileSync(path).equals(Buffer.from(data))) writeAtomic(path, data, options);
}
