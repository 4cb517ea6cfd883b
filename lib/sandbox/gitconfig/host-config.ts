import { run } from '../shared/run.ts';
import { records } from '../shared/text.ts';

/** One setting. As git prints it, the key's section and name are in lower case and its subsection is as written. */
export interface GitConfigEntry {
  key: string;
  value: string;
}

/** Every setting that host git sees in a repository, from every scope and include, weakest first. */
export async function readHostGitConfig(gitDir: string, env = process.env): Promise<GitConfigEntry[]> {
  // GIT_CONFIG would narrow this one command to a single file, and the others belong to whatever called us.
  const { GIT_CONFIG, GIT_COMMON_DIR, GIT_WORK_TREE, ...rest } = env;
  const { stdout } = await run('git', [`--git-dir=${gitDir}`, 'config', '--list', '--includes', '-z'], { env: rest });
  return records(stdout, '\0').map((record) => {
    const end = record.indexOf('\n');
    // A name that stands alone means true.
    return end < 0 ? { key: record, value: 'true' } : { key: record.slice(0, end), value: record.slice(end + 1) };
  });
}

export function splitKey(key: string): { section: string; subsection?: string; name: string } {
  const first = key.indexOf('.');
  const last = key.lastIndexOf('.');
  const subsection = first < last ? key.slice(first + 1, last) : undefined;
  return { section: key.slice(0, Math.max(first, 0)), subsection, name: key.slice(last + 1) };
}

/** Every value of a setting. Only a subsection's letter case matters, as in git. */
export function allValues(entries: readonly GitConfigEntry[], key: string): string[] {
  const wanted = key.replace(/^[^.]*|[^.]*$/g, (part) => part.toLowerCase());
  return entries.filter((entry) => entry.key === wanted).map((entry) => entry.value);
}

/** The value of a setting that takes effect. */
export function lastValue(entries: readonly GitConfigEntry[], key: string): string | undefined {
  return allValues(entries, key).at(-1);
}

/** Whether git reads a setting as true. */
export function isOn(entries: readonly GitConfigEntry[], key: string): boolean {
  return /^(true|yes|on|-?0*[1-9]\d*)$/i.test(lastValue(entries, key) ?? '');
}
