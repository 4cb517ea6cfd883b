import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { DockerfileParser, type Instruction, type ModifiableInstruction } from 'dockerfile-ast';
import type { BuildSettings } from '../config/devcontainer/types.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { digest } from '../state/hash.ts';
import { contextDigest } from './context.ts';

export interface ParsedDockerfile {
  /** The images that its stages start from, where they can be told without building. */
  images: string[];
  /** Paths and patterns that it reads from the context. */
  copied: string[];
  /** The last line of each FROM, counted from 0, but for those of `scratch`. */
  stageLines: number[];
  /** Whether a step mounts the secret `npmrc`. */
  wantsNpmrc: boolean;
}

export interface UserDockerfile extends ParsedDockerfile, Omit<BuildSettings, 'dockerfile'> {
  path: string;
  /** Without a BOM, and with LF line ends. */
  text: string;
  /** A hash of the text and of the files that it copies. */
  content: string;
}

const EVERYTHING = '.';

function flag(instruction: Instruction, name: string): string[] {
  const flags = (instruction as ModifiableInstruction).getFlags();
  return flags.filter((each) => each.getName() === name).map((each) => each.getValue() ?? '');
}

/** The parser's own reading of the JSON form loses the spaces in a name. */
function wordsOf(instruction: Instruction): string[] {
  const words = instruction.getArguments().map((each) => each.getValue());
  if (!words[0]?.startsWith('[')) return words;
  const text = instruction.getTextContent();
  try {
    return (JSON.parse(text.slice(text.indexOf('['))) as unknown[]).map(String);
  } catch {
    return words;
  }
}

function copiedBy(instruction: Instruction): string[] {
  const keyword = instruction.getKeyword();
  if (keyword === 'RUN') {
    const mounts = flag(instruction, 'mount').filter((mount) => !/\bfrom=|\btype=(?!bind)/.test(mount));
    return mounts.map((mount) => /\b(?:source|src)=([^,]+)/.exec(mount)?.[1] ?? EVERYTHING);
  }
  if (!['COPY', 'ADD'].includes(keyword) || flag(instruction, 'from').length > 0) return [];
  return wordsOf(instruction)
    .slice(0, -1)
    .filter((word) => !/^(?:<<|\w+:\/\/|git@)/.test(word));
}

export function parseDockerfile(text: string, args: Record<string, string> = {}): ParsedDockerfile {
  const file = DockerfileParser.parse(text);
  const defaults = new Map(
    file.getInitialARGs().map((arg) => [arg.getProperty()?.getName(), arg.getProperty()?.getValue()]),
  );
  for (const [name, value] of Object.entries(args)) if (defaults.has(name)) defaults.set(name, value);
  const stages = new Set(['scratch']);
  const images = new Set<string>();
  const stageLines: number[] = [];
  for (const from of file.getFROMs()) {
    const image = (from.getArguments()[0]?.getValue() ?? '').replace(
      /\$(?:\{(\w+)\}|(\w+))/g,
      (whole, braced?: string, bare?: string) => defaults.get(braced ?? bare) || whole,
    );
    const plain = /^\w[\w.:/@-]*$/.test(image) && flag(from, 'platform').length === 0;
    if (plain && !stages.has(image.toLowerCase())) images.add(image);
    if (image !== 'scratch') stageLines.push(from.getRange().end.line);
    stages.add(from.getBuildStage()?.toLowerCase() ?? '');
  }
  // Where only the builder can tell what a word means, any file may be meant.
  const copied = file
    .getInstructions()
    .flatMap(copiedBy)
    .map((word) => (/[$"'\\]|\*\*/.test(word) ? EVERYTHING : word));
  const runs = file.getInstructions().filter((instruction) => instruction.getKeyword() === 'RUN');
  const wantsNpmrc = runs.flatMap((run) => flag(run, 'mount')).some((mount) => mount.split(',').includes('id=npmrc'));
  return { images: [...images], copied: [...new Set(copied)], stageLines, wantsNpmrc };
}

export function readDockerfile(file: string, build?: BuildSettings): UserDockerfile {
  const path = resolve(file);
  const { context = dirname(path), args = {}, target } = build?.dockerfile === path ? build : {};
  const refuse = (why: string): SandboxError =>
    new SandboxError('BAD_DOCKERFILE', `${path} ${why}.`, 'Point `image.dockerfile` at a Dockerfile saved as UTF-8.');
  let text: string;
  try {
    text = new TextDecoder().decode(readFileSync(path)).replaceAll('\r\n', '\n');
  } catch (error) {
    throw refuse(codeOf(error) === 'ENOENT' ? 'does not exist' : `cannot be read (${codeOf(error)})`);
  }
  if (!/^\s*FROM\s/im.test(text)) throw refuse('has no FROM line');
  const parsed = parseDockerfile(text, args);
  const content = digest([text, contextDigest(path, parsed.copied, context), args, target]);
  return { ...parsed, path, text, content, context, args, target };
}
