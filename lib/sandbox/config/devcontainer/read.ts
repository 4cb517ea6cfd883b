import { dirname, relative } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import * as v from 'valibot';
import { check, type Entry } from '../check.ts';
import { readSource } from '../files.ts';
import type { Problem, Source } from '../problems.ts';
import { setting } from '../setting.ts';
import { readCommands } from './commands.ts';
import { readEnv } from './env.ts';
import { readFeatures, readImage } from './image.ts';
import { Reading } from './reading.ts';
import { reasonFor, type Shape, shape } from './shape.ts';
import type { Devcontainer } from './types.ts';

function parseShape(reading: Reading, text: string): Shape | undefined {
  const errors: ParseError[] = [];
  let data: unknown;
  try {
    data = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    reading.refuse([], 'is nested too deeply');
    return undefined;
  }
  const [first] = errors;
  if (first) {
    const cause = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    reading.refuse([], `not valid JSON: ${cause}`, text.slice(0, first.offset).split('\n').length);
    return undefined;
  }
  const result = v.safeParse(shape, data);
  for (const { path = [], message } of result.issues ?? [])
    reading.refuse(
      path.map(({ key }) => String(key)),
      message,
    );
  return result.success ? result.output : undefined;
}

function skipUnknown(reading: Reading, data: Shape): void {
  const unknown = (given: object, known: object): string[] =>
    Object.keys(given).filter((key) => !Object.hasOwn(known, key));
  const inBuild = unknown(data.build ?? {}, shape.entries.build.wrapped.entries).map((key) => `build.${key}`);
  for (const key of [...unknown(data, shape.entries), ...inBuild])
    if (key !== '$schema') reading.skip(key, reasonFor(key));
}

function readPorts(reading: Reading, { forwardPorts }: Shape): string[] {
  return (forwardPorts ?? []).flatMap((entry) => {
    const port = /^(?:localhost:|127\.0\.0\.1:)?(\d+)$/i.exec(entry.trim())?.[1];
    if (!port) reading.skip(`forwardPorts ${entry}`, 'it is not a port of the sandbox');
    return port ?? [];
  });
}

/** Entries that set no key of ours, and are there to be trusted. */
function buildEntries({ source, result: { build, features } }: Reading): Entry[] {
  const entry = (key: string, value: unknown, risk: string): Entry[] => [
    { source, path: key.split('.'), setting: setting(v.unknown(), { risk }), value },
  ];
  const context = build && (relative(source.folder, build.context) || '.');
  return [
    ...(build
      ? entry('build.context', context, 'lets the build read this folder of your checkout, ignored files too')
      : []),
    ...(build && Object.keys(build.args).length > 0 ? entry('build.args', build.args, 'changes what is built') : []),
    ...(build?.target ? entry('build.target', build.target, 'changes what is built') : []),
    ...(features
      ? entry('features', features.wanted, "runs their install steps, outside the sandbox's network rules")
      : []),
  ];
}

/** Gives the first of a repository's devcontainer.json files as entries of our settings, and what is left over. */
export function readDevcontainer(
  root: string,
  [file = '', ...others]: string[],
  problems: Problem[],
): { entries: Entry[]; devcontainer?: Devcontainer } {
  const source: Source = { owner: 'repository', name: file, folder: root };
  const reading = new Reading(source, problems);
  const data = parseShape(reading, readSource(source, problems) ?? '');
  if (!data) return { entries: [] };
  for (const other of others) reading.skip(relative(root, other), 'only the first file is read');
  skipUnknown(reading, data);
  const image = readImage(reading, data);
  readFeatures(reading, data);
  readEnv(reading, data);
  const commands = readCommands(reading, data);
  // The commands mostly run scripts that are kept beside the file.
  const inputs = commands.setup && dirname(file) !== root ? ['.devcontainer/**'] : undefined;
  const workspace = { ...commands, setup_inputs: inputs, ports: readPorts(reading, data) };
  const { entries } = check(source, { image, workspace, env: Object.fromEntries(reading.env) }, problems);
  return { entries: [...entries, ...buildEntries(reading)], devcontainer: reading.result };
}
