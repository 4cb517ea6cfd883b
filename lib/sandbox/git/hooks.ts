import { mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize, relative } from 'node:path';
import { isInCheckout } from '../gitconfig/allowlist.ts';
import { type GitConfigEntry, lastValue } from '../gitconfig/host-config.ts';
import type { SandboxRecord } from '../records/record.ts';
import { unlessMissing } from '../shared/errors.ts';
import { readUntrusted } from '../state/untrusted-file.ts';

const MAX_HOOK_BYTES = 64 * 1024;

const isReal = (path: string): boolean => unlessMissing(() => realpathSync(path)) === path;

/**
 * Husky's hooks run through a folder `_` that it generates and has git ignore. A new worktree lacks it, so until an
 * install git would skip every hook without a word.
 */
function copyHuskyFolder(root: string, worktree: string, hooks: string): void {
  const folder = join(hooks.replace(/\/_\/?$/, ''), '_');
  const [source, target] = [join(root, folder), join(realpathSync(worktree), folder)];
  if (!isReal(join(source, '.gitignore')) || !isReal(dirname(target))) return;
  if (readdirSync(dirname(target)).includes('_')) return;
  mkdirSync(target);
  for (const { name } of readdirSync(source, { withFileTypes: true }).filter((entry) => entry.isFile())) {
    const content = readUntrusted(root, join(folder, name), MAX_HOOK_BYTES) ?? '';
    writeFileSync(join(target, name), content, { flag: 'wx', mode: 0o755 });
  }
}

/** Makes the hooks that are in the project's files run in a new sandbox, and gives the settings that this needs. */
export function seedHooks({ repo: { root }, worktree }: SandboxRecord, host: GitConfigEntry[]): GitConfigEntry[] {
  const setting = lastValue(host, 'core.hooksPath');
  if (!root || !setting) return [];
  const hooks = isAbsolute(setting) ? relative(root, unlessMissing(() => realpathSync(setting)) ?? setting) : setting;
  if (!isInCheckout(hooks)) return [];
  copyHuskyFolder(root, worktree, normalize(hooks));
  // A relative path comes in with the host's other settings, at each start.
  return isAbsolute(setting) ? [{ key: 'core.hooksPath', value: hooks }] : [];
}
