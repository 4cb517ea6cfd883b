import { isatty } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';
import type { Cell, Column } from './fit.ts';
import { colors } from './output.ts';

/** Lines whose columns line up. Cells may be coloured, and may hold wide characters. */
export async function table(rows: string[][]): Promise<string[]> {
  const plain = rows.map((row) => row.map(stripVTControlCharacters));
  // Measuring wide characters takes longer to load than the rest of `ls` takes to run.
  const widthOf = /^[ -~]*$/.test(plain.flat().join(''))
    ? (text: string) => text.length
    : (await import('string-width')).default;
  const sizes = plain.map((row) => row.map((cell) => widthOf(cell)));
  const widths = sizes[0]?.map((_, column) => Math.max(...sizes.map((row) => row[column] ?? 0))) ?? [];
  return rows.map((row, at) =>
    row
      .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - (sizes[at]?.[column] ?? 0)))
      .join('  ')
      .trimEnd(),
  );
}

/** A table with a header. On a terminal that is too narrow for it, its columns give way; a pipe gets all of it. */
export async function tableForScreen(columns: Column[], rows: string[][]): Promise<string[]> {
  const lines = await table([columns.map(({ title }) => colors.dim(title)), ...rows]);
  const width = (isatty(1) && process.stdout.columns) || Number.POSITIVE_INFINITY;
  // No character takes more cells than it has bytes.
  if (lines.every((line) => Buffer.byteLength(stripVTControlCharacters(line)) <= width)) return lines;
  const cellOf = (painted: string): Cell => {
    const plain = stripVTControlCharacters(painted);
    return [plain, (shown) => (shown === plain ? painted : shown)];
  };
  return (await import('./fit.ts')).fitTable(
    columns,
    rows.map((row) => row.map(cellOf)),
    width,
    colors.dim,
  );
}
