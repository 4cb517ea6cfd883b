import type { Operation } from '../progress.ts';

export type { FileEntry, Root } from '../shared/file-protocol.ts';

export interface ReadOptions extends Operation {
  /** The offset of the first byte. */
  start?: number;
  /** At most this many bytes. */
  length?: number;
}

export interface ReadFileOptions extends ReadOptions {
  /** More than this is FILE_TOO_LARGE, before any of it is read. 512 MiB by default. */
  maxBytes?: number;
}

export interface WriteOptions extends Operation {
  /** Permissions, such as 0o755. By default a file keeps its own, and a new one gets 0o644. */
  mode?: number;
}

export interface ListFilesOptions extends Operation {
  /** Lists subfolders too. It never follows a link to one. */
  recursive?: boolean;
}

export type FileContent = string | Uint8Array | AsyncIterable<string | Uint8Array>;
