import * as v from 'valibot';
import { didYouMean } from './suggest.ts';

// The kinds of value that sections share. A message completes the sentence "<key> …".

const MAX_TEXT = 4096;
const MAX_LIST = 1000;
const MAX_SCRIPT = 64 * 1024;
const UNITS = 'bkmgt';

export const flag = v.boolean('must be true or false, without quotes');

/** One line of text, without the spaces around it. */
export const text = v.pipe(
  v.string('must be text in quotes'),
  v.trim(),
  v.nonEmpty('must not be empty'),
  v.maxLength(MAX_TEXT, `must be at most ${MAX_TEXT} characters long`),
  v.regex(/^\P{Cc}*$/u, 'must be one line, without control characters'),
);

/** Text in which letter case means nothing. */
export const word = v.pipe(text, v.toLowerCase());

/** Text that a program gets as it is, spaces and all. */
export const argument = v.pipe(
  v.string('must be text in quotes'),
  v.maxLength(MAX_TEXT, `must be at most ${MAX_TEXT} characters long`),
  v.excludes('\0', 'must not hold a NUL'),
);

export const variableName = v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/, 'must be named as a variable is'));

export function oneOf<const T extends string>(options: readonly T[]): v.GenericSchema<T, T> {
  const must = `must be one of ${options.map((option) => `"${option}"`).join(', ')}`;
  const chosen = v.picklist(options, (issue) => `${must}${didYouMean(String(issue.input), options)}`);
  return v.pipe(v.string(must), word, chosen) as v.GenericSchema<unknown, T> as v.GenericSchema<T, T>;
}

export function list<I, O>(item: v.GenericSchema<I, O>): v.GenericSchema<I[], O[]> {
  return v.pipe(
    v.array(item, 'must be a list in square brackets'),
    v.maxLength(MAX_LIST, `must have at most ${MAX_LIST} entries`),
  );
}

/** A list in which a repeated entry means nothing. */
export function set<I, O>(item: v.GenericSchema<I, O>): v.GenericSchema<I[], O[]> {
  return v.pipe(
    list(item),
    v.transform((items) => [...new Set(items)]),
  );
}

/** A number, or its decimal digits as a flag gives them. */
export function numeric(must: string, accepts: (value: number) => boolean): v.GenericSchema<number | string, number> {
  return v.pipe(
    v.union([v.number(), v.string()], must),
    v.transform((value) => (/^\d*\.?\d+$/.test(String(value).trim().slice(0, 32)) ? Number(value) : Number.NaN)),
    v.check(accepts, must),
  );
}

export function wholeNumber(min: number, max: number): v.GenericSchema<number | string, number> {
  return numeric(`must be a whole number from ${min} to ${max}`, (n) => Number.isInteger(n) && n >= min && n <= max);
}

/** Commands for `sh`. */
export const script = v.pipe(
  v.string('must be text in quotes'),
  v.maxLength(MAX_SCRIPT, `must be at most ${MAX_SCRIPT} characters long`),
  v.transform((lines) => lines.replaceAll('\r\n', '\n').trim()),
  v.regex(/^[\P{Cc}\n\t]+$/u, 'must be shell commands, without control characters'),
);

/** Every unit is a power of 1024, as the engines read them. */
function toBytes(size: number | string): number {
  const [, amount, unit = 'g'] =
    /^(\d{0,15}\.?\d{1,15}) *(b|[kmgt](?:i?b|i)?)?$/.exec(`${size}`.trim().toLowerCase()) ?? [];
  return Math.round(Number(amount) * 1024 ** UNITS.indexOf(unit.charAt(0)));
}

/** A size, in bytes. */
export function size(min: number, max: number, must: string): v.GenericSchema<number | string, number> {
  return v.pipe(
    v.union([v.number(), v.string()], must),
    v.transform(toBytes),
    v.check((bytes) => bytes >= min && bytes <= max, must),
  );
}
