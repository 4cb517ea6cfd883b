import type { ParseError } from 'jsonc-parser';
import { isTable } from '../../shared/table.ts';
import type { Table } from './merge.ts';

/** Parses TOML, or JSON with comments, as the file's name says. Its errors never quote the text, which may be secret. */
export async function parseDocument(name: string, source: string): Promise<Table> {
  const text = source.replace(/^\uFEFF/, '');
  if (name.endsWith('.toml')) {
    const { parse, TomlError } = await import('smol-toml');
    try {
      return parse(text);
    } catch (error) {
      throw error instanceof TomlError ? new Error(`line ${error.line} is not valid TOML`) : error;
    }
  }
  const { parse } = await import('jsonc-parser');
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors[0]) throw new Error(`line ${text.slice(0, errors[0].offset).split('\n').length} is not valid JSON`);
  if (!isTable(value)) throw new Error('it is not a JSON object');
  return value;
}

export async function formatDocument(name: string, table: Table): Promise<string> {
  return `${name.endsWith('.toml') ? (await import('smol-toml')).stringify(table) : JSON.stringify(table, null, 2)}\n`;
}
