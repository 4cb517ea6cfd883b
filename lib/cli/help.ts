import type { Command } from './command.ts';
import { COMMANDS } from './commands.ts';
import { GLOBAL_OPTIONS } from './parse.ts';

function columns(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join('\n');
}

export function overview(): string {
  return `Usage: ai sandbox <command> [options]

A git worktree and a verified sandbox for each branch.

Commands:
${columns(Object.entries(COMMANDS).map(([name, { summary }]) => [name, summary]))}

Start with \`ai sandbox create <branch>\`. \`ai sandbox <command> --help\` tells more.
\`ai completion bash|zsh|fish\` prints a completion script.`;
}

export function commandHelp(name: string, { usage, options }: Command): string {
  const rows = Object.entries({ ...options, ...GLOBAL_OPTIONS }).map(
    ([flag, { type, short, value, help }]): [string, string] => [
      `${short ? `-${short}, ` : '    '}--${flag}${type === 'string' ? ` <${value ?? flag}>` : ''}`,
      help,
    ],
  );
  return `Usage: ai sandbox ${name} [options] ${usage}\n\n${COMMANDS[name]?.summary}.\n\nOptions:\n${columns(rows)}`;
}
