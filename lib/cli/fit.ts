import stringWidth from 'string-width';

export type Paint = (text: string) => string;
/** Its text must be printable already. */
export type Cell = string | [text: string, paint: Paint];

export interface Column {
  title: string;
  /** It may be cut to this width. Columns give way from the last to the first. */
  min?: number;
  /** It may be left out, the lowest number first. */
  drop?: number;
  right?: boolean;
  /** Cut in the middle, for names that differ at their ends. */
  middle?: boolean;
}

const GAP = 2;
const MAX_CHARACTERS = 1000;
const segmenter = new Intl.Segmenter();
const isAscii = (text: string): boolean => /^[ -~]*$/.test(text);
const textOf = (cell: Cell = ''): string => (typeof cell === 'string' ? cell : cell[0]);

/** Measuring wide characters is slow, and a live view measures the same texts again and again. */
const widths = new Map<string, number>();

function widthOf(text: string): number {
  if (isAscii(text)) return text.length;
  if (widths.size > 5000) widths.clear();
  if (!widths.has(text)) widths.set(text, stringWidth(text));
  return widths.get(text) ?? 0;
}

function take(characters: string[], room: number): string[] {
  let used = 0;
  return characters.filter((character) => {
    used += widthOf(character);
    return used <= room;
  });
}

/** Cuts text to a number of terminal cells. */
export function clip(text: string, width: number, middle = false): string {
  if (widthOf(text) <= width) return text;
  if (width < 1) return '';
  const split = (part: string): string[] =>
    isAscii(part) ? [...part] : [...segmenter.segment(part)].map(({ segment }) => segment);
  const tail = middle
    ? take(split(text.slice(-MAX_CHARACTERS)).reverse(), (width - 1) * 0.6)
        .reverse()
        .join('')
    : '';
  return `${take(split(text.slice(0, MAX_CHARACTERS)), width - 1 - widthOf(tail)).join('')}…${tail}`;
}

/** Breaks text at spaces into lines of a width. A longer word is cut. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of text.slice(0, MAX_CHARACTERS).split(' ')) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && widthOf(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(clip(word, width, true));
  }
  return lines;
}

/** Each column's width, or 0 for one that is empty or has no room. */
function share(columns: Column[], rows: Cell[][], room: number): number[] {
  const sizes = columns.map(({ title }, at) => {
    const widest = rows.reduce((most, row) => Math.max(most, widthOf(textOf(row[at]))), 0);
    return widest && Math.max(widest, title.length);
  });
  const least = (): number[] => sizes.map((size, at) => Math.min(size, columns[at]?.min ?? size));
  const excess = (some: number[]): number => some.reduce((sum, size) => sum + (size && size + GAP), -GAP) - room;
  const spare = columns.filter(({ drop }) => drop !== undefined).sort((a, b) => Number(a.drop) - Number(b.drop));
  for (const column of spare) if (excess(least()) > 0) sizes[columns.indexOf(column)] = 0;
  for (const floors of [least(), columns.map(({ min }) => (min ? 1 : Number.POSITIVE_INFINITY))]) {
    for (let at = sizes.length - 1; at >= 0; at--) {
      const size = sizes[at] ?? 0;
      sizes[at] = Math.min(size, Math.max(floors[at] ?? 0, size - excess(sizes)));
    }
  }
  return sizes;
}

/** A header and rows that fit a terminal's width, as far as the columns let them. */
export function fitTable(columns: Column[], rows: Cell[][], width: number, paintHeader: Paint): string[] {
  const sizes = share(columns, rows, width);
  const line = (row: Cell[]): string =>
    columns
      .flatMap(({ right, middle }, at) => {
        const [cell = '', size = 0] = [row[at], sizes[at]];
        if (size === 0) return [];
        const text = clip(textOf(cell), size, middle);
        const [painted, padding] = [
          typeof cell === 'string' || !text ? text : cell[1](text),
          ' '.repeat(Math.max(0, size - widthOf(text))),
        ];
        return right ? padding + painted : painted + padding;
      })
      .join(' '.repeat(GAP))
      .trimEnd();
  return [paintHeader(line(columns.map(({ title }) => title))), ...rows.map(line)];
}
