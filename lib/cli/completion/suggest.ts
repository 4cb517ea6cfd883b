import { parseArgs } from 'node:util';
import { type Command, type OptionSpec, slotsOf } from '../command.ts';
import { ALIASES, COMMANDS } from '../commands.ts';
import { GLOBAL_OPTIONS } from '../parse.ts';

export const SHELLS = ['bash', 'zsh', 'fish'];

interface Suggestion {
  word: string;
  help?: string;
}

const TOP: Suggestion[] = [
  { word: 'sandbox', help: 'Work with sandboxes' },
  { word: 'completion', help: 'Print a completion script' },
];

function plain(words: readonly string[]): Suggestion[] {
  return words.map((word) => ({ word }));
}

async function valuesOf(name: string, spec: OptionSpec | undefined): Promise<readonly string[]> {
  return name === 'profile' ? (await import('./names.ts')).profileNames() : (spec?.choices ?? []);
}

async function forCommand(command: Command, before: string[], current: string): Promise<Suggestion[]> {
  const specs = { ...command.options, ...GLOBAL_OPTIONS };
  const { tokens, positionals } = parseArgs({ args: before, options: specs, strict: false, tokens: true });
  const slots = slotsOf(command);
  if (command.runsCommand && positionals.length >= slots.length) return [];

  const last = tokens.at(-1);
  if (last?.kind === 'option' && specs[last.name]?.type === 'string' && last.value === undefined) {
    return plain(await valuesOf(last.name, specs[last.name]));
  }
  if (current.startsWith('-') && !tokens.some((token) => token.kind === 'option-terminator')) {
    const name = /^--([\w-]+)=/.exec(current)?.[1];
    if (name) return plain((await valuesOf(name, specs[name])).map((value) => `--${name}=${value}`));
    return Object.entries(specs).map(([flag, { help }]) => ({ word: `--${flag}`, help }));
  }

  const repeats = slots[0]?.includes('…');
  const slot = slots[repeats ? 0 : positionals.length];
  const kind = slot === '[base]' ? 'branch' : slot === slots[0] && command.completes;
  if (!kind) return plain(slot?.includes('|') ? slot.slice(1, -1).split('|') : []);
  const names = await (await import('./names.ts')).branchNames(kind);
  return plain(names.filter((name) => !positionals.includes(name)));
}

async function candidates([group, typed, ...before]: string[], current: string): Promise<Suggestion[]> {
  if (group === undefined) return current.startsWith('-') ? plain(['--help', '--version']) : TOP;
  if (group === 'completion' && typed === undefined) return plain(SHELLS);
  if (group !== 'sandbox') return [];
  const entries = Object.entries(COMMANDS);
  if (typed === undefined) return entries.map(([word, { summary }]) => ({ word, help: summary }));
  const entry = entries.find(([name]) => name === (ALIASES[typed] ?? typed))?.[1];
  return entry ? forCommand((await entry.load()).command, before, current) : [];
}

/** What the last of the words after `ai` may become. */
export async function suggest(words: string[]): Promise<Suggestion[]> {
  const current = words.at(-1) ?? '';
  return (await candidates(words.slice(0, -1), current)).filter(({ word }) => word.startsWith(current));
}
