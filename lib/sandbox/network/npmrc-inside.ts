import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { registriesIn } from '../host/npm.ts';
import type { Npmrc } from '../host/npmrc.ts';
import { writeAtomic } from '../shared/atomic-write.ts';
import { codeOf } from '../shared/errors.ts';
import { readUntrusted } from '../state/untrusted-file.ts';

const BEGIN = "# The host's registries. agent-infra rewrites these lines at each start.\n";
const END = "# End of the host's registries.\n";
const MAX_NPMRC_BYTES = 1024 * 1024;

/**
 * Names the user's registries, and none of their credentials, at the top of the sandbox's ~/.npmrc. Variables would
 * overrule a project's own file, and Yarn and Bun read no global one.
 */
export function writeNpmrc(settings: Npmrc, folders: { home: string; root: string }): void {
  let old: string;
  try {
    old = readUntrusted(folders.home, '.npmrc', MAX_NPMRC_BYTES)?.toString() ?? '';
  } catch (error) {
    // The sandbox has put something of its own there, which must not keep it from starting.
    if (codeOf(error) === 'UNSAFE_FILE' || codeOf(error) === 'EACCES') return;
    throw error;
  }
  const registries = registriesIn(settings);
  const lines = registries.map(({ scope, url }) => `${scope ? `${scope}:` : ''}registry=${url}\n`);
  // A URL with stars in it would be of no use on the host.
  if (registries.some(({ token }) => token)) lines.push('omit-lockfile-registry-resolved=true\n');
  const own = old.startsWith(BEGIN) && old.includes(END) ? old.slice(old.indexOf(END) + END.length) : old;
  const text = (lines.length > 0 ? BEGIN + lines.join('') + END : '') + own;
  if (text === old) return;
  // Written where the sandbox cannot plant a link, then moved in.
  const aside = join(folders.root, 'npmrc');
  writeAtomic(aside, text);
  renameSync(aside, join(folders.home, '.npmrc'));
}
