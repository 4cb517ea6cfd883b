import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { clip, fitTable } from '../../lib/cli/fit.ts';

const text = fc.string({ unit: fc.constantFrom('a', '-', '界', 'é', 'e\u0301', '👩‍💻'), maxLength: 60 });

test('a table fits its terminal, whatever its cells hold', () => {
  const columns = [
    { title: 'NAME', min: 10, middle: true },
    { title: 'MORE', drop: 1 },
    { title: 'NOTE', min: 8 },
  ];
  const rows = fc.array(fc.tuple(text, text, text), { maxLength: 4 });
  const property = fc.property(rows, fc.integer({ min: 8, max: 200 }), (cells, width) => {
    for (const line of fitTable(columns, cells, width, String)) expect(stringWidth(line)).toBeLessThanOrEqual(width);
  });
  fc.assert(property, { seed: 6 });
});

test('a name that is cut keeps the end by which it differs', () => {
  expect(clip('修正ログインの不具合-codex-2', 16, true)).toBe('修正ロ…-codex-2');
});
