import { isAbsolute } from 'node:path';
import { expandHome } from '../shared/host-paths.ts';
import { INSIDE } from '../shared/layout.ts';
import { isAllowed, isInCheckout } from './allowlist.ts';
import { type GitConfigEntry, lastValue } from './host-config.ts';
import { readSettingFile } from './host-files.ts';
import { identityFromEnv } from './identity.ts';

export interface SandboxGitFiles {
  entries: GitConfigEntry[];
  /** The files that the entries name, by their name in the control folder. */
  files: Record<string, string>;
}

/** Settings that name a file, with the place under the XDG config folder where git looks when they are not set. */
const CARRIED = [
  { key: 'core.excludesfile', name: 'gitignore', standard: 'git/ignore' },
  { key: 'core.attributesfile', name: 'gitattributes', standard: 'git/attributes' },
  { key: 'commit.template', name: 'gitmessage' },
];

/** What `git lfs install` writes. The host's own lines may name a path that only the host has. */
function lfsFilter(host: readonly GitConfigEntry[]): GitConfigEntry[] {
  const smudge = lastValue(host, 'filter.lfs.process') || lastValue(host, 'filter.lfs.smudge');
  if (!smudge) return [];
  const skip = smudge.includes('--skip') ? ' --skip' : '';
  return [
    { key: 'filter.lfs.clean', value: 'git-lfs clean -- %f' },
    { key: 'filter.lfs.smudge', value: `git-lfs smudge${skip} -- %f` },
    { key: 'filter.lfs.process', value: `git-lfs filter-process${skip}` },
    { key: 'filter.lfs.required', value: 'true' },
  ];
}

/** The part of the host's git settings that a sandbox gets. */
export function sandboxGitFiles(host: readonly GitConfigEntry[], env: NodeJS.ProcessEnv): SandboxGitFiles {
  // A value that is left out must not bring back the weaker one that it overrides.
  const refused = new Set(host.filter((entry) => !isAllowed(entry)).map(({ key }) => key));
  const inEffect = (key: string): boolean => isAllowed({ key, value: lastValue(host, key) ?? '' });
  const entries = host.filter((entry) => isAllowed(entry) && (!refused.has(entry.key) || inEffect(entry.key)));
  entries.push(...identityFromEnv(host, env), ...lfsFilter(host));

  for (const key of ['core.hookspath', 'blame.ignorerevsfile']) {
    const value = lastValue(host, key);
    if (value && isInCheckout(value)) entries.push({ key, value });
  }

  const files: Record<string, string> = {};
  for (const { key, name, standard } of CARRIED) {
    const value = lastValue(host, key) ?? (standard && `${env.XDG_CONFIG_HOME || '~/.config'}/${standard}`);
    if (!value) continue;
    if (isInCheckout(value)) entries.push({ key, value });
    const path = expandHome(value, env);
    const text = isAbsolute(path) ? readSettingFile(key, path) : undefined;
    if (text === undefined) continue;
    files[name] = text;
    entries.push({ key, value: `${INSIDE.control}/${name}` });
  }
  return { entries, files };
}
