import { readdirSync } from 'node:fs';

/** A failure with a stable `code`, a `message` that names the cause, and a `hint` that gives the next step. */
export class SandboxError extends Error {
  override readonly name = 'SandboxError';

  constructor(
    readonly code: string,
    message: string,
    readonly hint: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The `code` of a system error or a SandboxError. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | null | undefined)?.code;
}

/** Gives any thrown value a code and a next step. */
export function toSandboxError(error: unknown): SandboxError {
  // The failure of a program that we ran has only a general hint, and may be a full disk.
  if (error instanceof SandboxError && error.code !== 'COMMAND_FAILED') return error;
  const message = error instanceof Error ? error.message : String(error);
  const options = { cause: error };
  if (/ENOSPC|EDQUOT|No space left on device|Disk quota exceeded|Out of diskspace/.test(message)) {
    const hint = 'Free some space (`ai sandbox prune` shows what can go), then run the command again.';
    return new SandboxError('DISK_FULL', `The disk is full: ${message}`, hint, options);
  }
  if (error instanceof SandboxError) return error;
  if (error instanceof Error && error.name === 'AbortError') {
    return new SandboxError('ABORTED', 'Interrupted.', 'Run the command again when you are ready.', options);
  }
  const hint = 'Run it again with --verbose, and check the machine with `ai sandbox doctor`.';
  return new SandboxError('UNEXPECTED', message, hint, options);
}

/** Runs a file operation, giving `undefined` where the file does not exist. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** A missing folder has none. */
export function namesIn(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}
