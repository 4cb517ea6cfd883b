import { existsSync, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { userFile } from '../config/files.ts';
import { packageFile } from '../package-files.ts';
import type { Repository } from '../records/record.ts';
import { codeOf, unlessMissing } from '../shared/errors.ts';
import { expandHome, isWithin } from '../shared/host-paths.ts';
import { run } from '../shared/run.ts';
import { records } from '../shared/text.ts';

const MAX_LINKS = 40;

/** A name that no mount can hold: a link, with its target, or one that is free. */
export interface Loose {
  path: string;
  link?: string;
}

/** What lies in a folder, outside `.git`, that the host reads settings or runs code from by itself. */
export interface ActedOn {
  held: string[];
  /** The folders on the way to those. One that could be renamed could be replaced. */
  above: string[];
  loose: Loose[];
}

/** Not normalised: what `..` means after a link is found by following it. */
const from = (folder: string, path: string): string => (isAbsolute(path) ? path : `${folder}/${path}`);

/** The files of git's settings, what they include, and the hooks. */
async function readByGit({ root, commonDir }: Repository): Promise<string[]> {
  if (!existsSync(join(commonDir, 'HEAD'))) return [];
  const { GIT_CONFIG, GIT_COMMON_DIR, GIT_WORK_TREE, ...env } = process.env;
  const args = [`--git-dir=${commonDir}`, 'config', '--list', '--includes', '--show-origin', '-z'];
  const { stdout } = await run('git', args, { env }).catch((error) => {
    if (codeOf(error) !== 'COMMAND_MISSING') throw error;
    return { stdout: '' };
  });
  const paths = new Set<string>();
  const hookFolders = [join(commonDir, 'hooks')];
  const words = records(stdout, '\0');
  for (let at = 0; at < words.length; at += 2) {
    const file = /^file:(\/.*)/s.exec(words[at] as string)?.[1];
    const [, key = '', written = ''] = /^(.*?)\n(.+)/s.exec(words[at + 1] ?? '') ?? [];
    const value = expandHome(written, process.env);
    if (file) paths.add(file);
    if (file && /^include(if\..*)?\.path$/.test(key)) paths.add(from(dirname(file), value));
    // Husky's `_` only calls the scripts beside it.
    if (key === 'core.hookspath') hookFolders.push(from(root ?? commonDir, value.replace(/\/_\/?$/, '')));
  }
  const linksIn = (folder: string): string[] =>
    (unlessMissing(() => readdirSync(folder, { withFileTypes: true })) ?? [])
      .filter((entry) => entry.isSymbolicLink())
      .map(({ name }) => `${folder}/${name}`);
  return [...paths, ...hookFolders, ...hookFolders.flatMap(linksIn)];
}

function follow(path: string, folder: string, found: ActedOn, links = 0): void {
  const parts = path.split('/').filter((part) => part && part !== '.');
  let real = '/';
  for (const [at, part] of parts.entries()) {
    const next = join(real, part);
    const inside = next !== folder && isWithin(next, folder);
    const entry = unlessMissing(() => lstatSync(next));
    const link = entry?.isSymbolicLink() ? readlinkSync(next) : undefined;
    if (!entry || link !== undefined) {
      if (inside) found.loose.push({ path: next, link });
      if (link && links < MAX_LINKS)
        follow([from(real, link), ...parts.slice(at + 1)].join('/'), folder, found, links + 1);
      return;
    }
    if (inside) found[at < parts.length - 1 && entry.isDirectory() ? 'above' : 'held'].push(next);
    real = next;
  }
}

/** `folder` is a real path. This package counts, since it loads more of its code after a command has run. */
export async function actedOnIn(folder: string, repo: Repository): Promise<ActedOn> {
  const found: ActedOn = { held: [], above: [], loose: [] };
  for (const path of [...(await readByGit(repo)), userFile(), packageFile()]) follow(path, folder, found);
  return found;
}
