import { readTemplate } from '../../sandbox/package-files.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { usageError } from '../command.ts';
import { print } from '../output.ts';
import { SHELLS, suggest } from './suggest.ts';

const HELP = `Usage: ai completion bash|zsh|fish

Prints a script that completes commands, options, sandboxes and branches. To load it:
  bash  eval "$(ai completion bash)"  in ~/.bashrc
  zsh   eval "$(ai completion zsh)"   in ~/.zshrc, after compinit
  fish  ai completion fish | source   in ~/.config/fish/config.fish`;

/** `ai completion <shell>`, and the `ai completion --suggest -- <words…>` that its scripts call on each Tab. */
export async function completion([first = '', ...rest]: string[]): Promise<void> {
  if (first === '--suggest') {
    // Outside a repository there are no names, and an error would land in the middle of the user's prompt.
    const found = await suggest(rest.slice(1)).catch(() => []);
    for (const { word, help } of found) if (word === printable(word)) print(help ? `${word}\t${help}` : word);
  } else if ([first, ...rest].some((word) => word === '--help' || word === '-h')) print(HELP);
  else if (SHELLS.includes(first) && rest.length === 0) print(readTemplate(`completion/ai.${first}`).trimEnd());
  else throw usageError('Name one shell: bash, zsh or fish.', '`ai completion --help` shows how to load the script.');
}
