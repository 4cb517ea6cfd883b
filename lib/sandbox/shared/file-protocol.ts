/** A folder or file inside that the file calls may reach. Where two hold a path, the deeper one decides. */
export interface Root {
  path: string;
  writable: boolean;
}

export interface FileRequest {
  /** Absolute, and not normalised: what `..` means after a link is for the kernel to say. */
  path: string;
  roots: Root[];
}

export interface FileEntry {
  /** From the folder that was listed. */
  path: string;
  type: 'file' | 'directory' | 'symlink' | 'other';
  size: number;
  modifiedMs: number;
}

export interface Listing {
  entries: FileEntry[];
  /** Whether there were more than the limit. */
  truncated: boolean;
}

/** A write is data frames and then a commit, so that a connection which ends early is never taken for a whole file. */
export const WRITE_FRAME = { data: 0, commit: 1 } as const;
export const FILE_CHUNK_BYTES = 256 * 1024;
