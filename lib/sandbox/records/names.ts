import { basename, dirname } from 'node:path';

/** FNV-1a. Loading node:crypto would cost `exec` more than all its other work, and the record settles any clash. */
export function shortHash(...parts: string[]): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(parts.join('\0'))) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return ((hash >> 24n) ^ BigInt.asUintN(40, hash)).toString(16).padStart(10, '0');
}

/** Text that is good in a file, ref, container or host name. */
export function slug(text: string, maxLength: number): string {
  // Compiling the pattern for marks takes most of a millisecond.
  const plain = /^[ -~]*$/.test(text) ? text : text.normalize('NFKD').replace(/\p{M}/gu, '');
  const words = plain.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return words.replace(/^-/, '').slice(0, maxLength).replace(/-$/, '') || 'x';
}

export function projectSlug(commonDir: string): string {
  return slug(basename(basename(commonDir).startsWith('.') ? dirname(commonDir) : commonDir, '.git'), 16);
}

export function repositoryName(commonDir: string): string {
  return `${projectSlug(commonDir)}-${shortHash(commonDir)}`;
}

/** From a repository's real common git directory and an exact branch name. A later attempt is for a name in use. */
export function sandboxName(commonDir: string, branch: string, attempt = 0): string {
  return `${projectSlug(commonDir)}-${slug(branch, 28)}-${shortHash(commonDir, branch)}${attempt || ''}`;
}
