import type { Diff, FileDiff } from '../sandbox/review/diff.ts';
import type { Flag } from '../sandbox/review/flags.ts';
import { plural, printable, shellQuote } from '../sandbox/shared/text.ts';
import { colors } from './output.ts';

const LETTERS = { added: 'A', deleted: 'D', modified: 'M', renamed: 'R', 'type-changed': 'T' };

/** A name on one line, with nothing in it that cannot be seen. */
function shown(text: string): string {
  return printable(text).replace(/\p{Cf}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function flagLines(flagged: Flag[], paint = colors): string[] {
  return [
    paint.yellow(`! ${plural(flagged.length, 'change')} that this machine or CI would act on:`),
    ...flagged.map(({ path, reason }) => `  ${paint.bold(shown(path))}  ${paint.dim(shown(reason))}`),
  ];
}

/** The numbers go first, so that no name is too long or too wide for the columns. */
function statLines(files: FileDiff[]): string[] {
  const widthOf = (key: 'additions' | 'deletions'): number =>
    String(files.reduce((most, file) => Math.max(most, file[key]), 0)).length + 1;
  const [plus, minus] = [widthOf('additions'), widthOf('deletions')];
  return files.map(({ path, oldPath, status, additions, deletions, binary, uncommitted }) => {
    const counts = binary
      ? 'bin'.padStart(plus + minus + 1)
      : `${colors.green(`+${additions}`.padStart(plus))} ${colors.red(`-${deletions}`.padStart(minus))}`;
    const name = shown(oldPath ? `${oldPath} → ${path}` : path);
    return `${LETTERS[status]}${uncommitted ? colors.yellow('*') : ' '} ${counts}  ${name}`;
  });
}

function patchLines(patch: string): string[] {
  let inHeader = false;
  // A carriage return at the end of a line overwrites nothing.
  return patch
    .split(/\r?\n/)
    .slice(0, -1)
    .map((raw) => {
      const line = printable(raw, { multiline: true });
      if (line.startsWith('diff ')) inHeader = true;
      else if (line.startsWith('@@')) inHeader = false;
      const paint = inHeader ? colors.bold : { '@': colors.cyan, '+': colors.green, '-': colors.red }[line.charAt(0)];
      return paint ? paint(line) : line;
    });
}

export function showDiff(diff: Diff): string {
  const { branch, base, head, commits, flagged, files, additions, deletions, warnings, patch, truncated } = diff;
  const uncommitted = files.filter((file) => file.uncommitted).length;
  const totals = `${plural(files.length, 'file')}, ${colors.green(`+${additions}`)} ${colors.red(`-${deletions}`)}`;
  const summary = `${colors.bold(printable(branch))} against ${printable(base)}: ${plural(commits, 'commit')}, ${totals}`;
  const cut = truncated ? ['The patch is cut at 32 MiB. Name paths to see the rest.'] : [];
  const next = `To land these commits and no later one: ai sandbox merge ${shellQuote(branch)} --commit ${head.slice(0, 12)}`;
  const blocks = [
    flagged.length > 0 ? flagLines(flagged) : [],
    [...warnings, ...cut].map((warning) => `${colors.yellow('!')} ${printable(warning)}`),
    [summary + (uncommitted > 0 ? ` (${colors.yellow('*')} ${uncommitted} uncommitted)` : ''), ...statLines(files)],
    patch ? patchLines(patch) : [],
    commits > 0 && uncommitted + warnings.length === 0 ? [colors.dim(printable(next))] : [],
  ];
  return `${blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n')}\n`;
}
