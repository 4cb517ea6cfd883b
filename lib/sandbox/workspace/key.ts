import { realpathSync } from 'node:fs';
import { RUNTIME_NAMES } from '../../runtimes/index.ts';
import { findProgram } from '../backends/programs.ts';
import type { Check } from '../lifecycle/verify.ts';
import { type SandboxRecord, worktreeGit } from '../records/record.ts';
import { GITLINK_MODE } from '../shared/git.ts';
import { records } from '../shared/text.ts';
import { digest } from '../state/hash.ts';
import { programOf, readManifest } from './detect.ts';
import { inputsOf } from './inputs.ts';

export interface Keys {
  /** For every commit that has the same inputs. */
  shared: string;
  /** For exactly these tracked files. */
  exact: string;
  inputs: string[];
  /** The folders of the worktree that are volumes. */
  volumes: string[];
}

export function globs(patterns: string[]): string[] {
  return patterns.map((pattern) => `:(glob)${pattern}`);
}

/** With no image, the host's programs do the install. */
function toolchain({ image }: SandboxRecord, commands: string[], checks: Check[]): unknown {
  if (image) return image;
  const runtimes = checks.filter(({ name }) => RUNTIME_NAMES.includes(name));
  // A detected command is skipped until its program is installed.
  const present = commands.map((command) => findProgram(programOf(command)) !== undefined);
  return [realpathSync(process.execPath), process.version, process.arch, runtimes, present];
}

/** From the host's own index, which no sandbox can write. */
export async function keysOf(record: SandboxRecord, commands: string[], checks: Check[]): Promise<Keys> {
  const git = worktreeGit(record);
  const { setup_inputs } = record.config.workspace;
  const [listing, extra, volumes] = await Promise.all([
    git.text(['ls-files', '-z', '--stage', '-t']),
    setup_inputs.length > 0 ? git.text(['ls-files', '-z', '--', ...globs(setup_inputs)]) : '',
    record.engine.vm ? import('./volumes.ts').then(({ volumeFolders }) => volumeFolders(record)) : [],
  ]);
  const rows = new Map(records(listing, '\0').map((row) => [row.slice(row.indexOf('\t') + 1), row]));
  const inputs = [
    ...inputsOf([...rows.keys()], commands, (path) => readManifest(record.worktree, path)),
    ...records(extra, '\0'),
  ];
  const submodules = [...rows.values()].filter((row) => row.startsWith(GITLINK_MODE, 2));
  const read = inputs.map((path) => rows.get(path));
  const shared = digest([toolchain(record, commands, checks), commands, setup_inputs, read, submodules, volumes], 32);
  return { shared, exact: digest([shared, listing], 32), inputs, volumes };
}
