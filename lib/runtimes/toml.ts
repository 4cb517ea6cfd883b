import { parse } from 'smol-toml';

export type Table = Record<string, unknown>;

/** An empty table where the text does not parse, which its own tool will report better than we can. */
export function parseToml(text: string | undefined): Table {
  try {
    return parse(text ?? '');
  } catch {
    return {};
  }
}

export function tableOf(value: unknown): Table {
  return typeof value === 'object' ? { ...value } : {};
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}
