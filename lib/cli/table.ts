import { stripVTControlCharacters } from 'node:util';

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
