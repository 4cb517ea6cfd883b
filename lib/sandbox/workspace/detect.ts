import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { SandboxError } from '../shared/errors.ts';
import { readUntrusted } from '../state/untrusted-file.ts';

const MAX_MANIFEST_BYTES = 4 * 1024 * 1024;

const NPM = 'npm ci --no-audit --no-fund';
/** A project gets one of these: the one that `packageManager` names, or else the first. */
const JAVASCRIPT = {
  'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
  'yarn.lock': 'yarn install --frozen-lockfile',
  'npm-shrinkwrap.json': NPM,
  'package-lock.json': NPM,
};
const OTHERS = { 'uv.lock': 'uv sync --frozen', 'go.sum': 'go mod download', 'Cargo.lock': 'cargo fetch --locked' };

/** The text of a manifest in a worktree. One that is a link, or too large, counts as empty. */
export function readManifest(folder: string, path: string): string {
  try {
    return readUntrusted(folder, path, MAX_MANIFEST_BYTES)?.toString() ?? '';
  } catch (error) {
    if (error instanceof SandboxError) return '';
    throw error;
  }
}

/** The commands that the lockfiles at the top of a checkout ask for. */
export function detectSetup(folder: string): string[] {
  const has = (name: string): boolean => lstatSync(join(folder, name), { throwIfNoEntry: false }) !== undefined;
  const found = (table: Record<string, string>): string[] =>
    Object.entries(table).flatMap(([lockfile, command]) => (has(lockfile) ? command : []));
  const managers = found(JAVASCRIPT);
  const named = managers[1] && /"packageManager"\s*:\s*"(\w+)@/.exec(readManifest(folder, 'package.json'))?.[1];
  let chosen = managers.find((command) => command.startsWith(`${named} `)) ?? managers[0];
  if (chosen?.startsWith('yarn') && has('.yarnrc.yml')) chosen = 'yarn install --immutable';
  return [...(chosen && has('package.json') ? [chosen] : []), ...found(OTHERS)];
}
