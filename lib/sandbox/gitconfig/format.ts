import { SandboxError } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';
import { type GitConfigEntry, splitKey } from './host-config.ts';

function quote(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}

/** The text of a git config file that holds exactly these settings, in order. */
export function formatGitConfig(entries: readonly GitConfigEntry[]): string {
  let text = '';
  let current = '';
  for (const { key, value } of entries) {
    const { section, subsection, name } = splitKey(key);
    if (
      !/^[a-z\d-]+$/i.test(section) ||
      !/^[a-z][a-z\d-]*$/i.test(name) ||
      /[\n\0]/.test(key) ||
      value.includes('\0')
    ) {
      const message = `A git config file cannot hold the setting ${printable(key)}.`;
      throw new SandboxError('GIT_CONFIG_INVALID', message, 'Rename or remove that setting.');
    }
    const header = subsection === undefined ? `[${section}]\n` : `[${section} ${quote(subsection)}]\n`;
    text += `${header === current ? '' : header}\t${name} = ${quote(value)}\n`;
    current = header;
  }
  return text;
}

/** The entries for the settings that have a value. */
export function toEntries(settings: Record<string, string | undefined>): GitConfigEntry[] {
  return Object.entries(settings).flatMap(([key, value]) => (value === undefined ? [] : [{ key, value }]));
}
