import type { AgentRun } from './sandbox/agents/logs.ts';
import type { RunAgentOptions } from './sandbox/agents/run.ts';
import type { Diagnosis, DoctorOptions } from './sandbox/doctor/doctor.ts';
import type { FolderSandbox, FolderSandboxOptions, Pipeline, PipelineOptions } from './sandbox/folders/handles.ts';
import type { PruneOptions, PruneReport } from './sandbox/prune/pass.ts';

// Importing the package must stay cheap, so what is exported here loads the rest when it is called.

export type { Activity } from './sandbox/activity/activity.ts';
export type { BaseSandbox, ExecOptions } from './sandbox/base-handle.ts';
export type { CheckpointOptions } from './sandbox/checkpoints/checkpoint.ts';
export type { RollbackOptions, RolledBack } from './sandbox/checkpoints/rollback.ts';
export type { Checkpoint } from './sandbox/checkpoints/store.ts';
export type { ConfigInput } from './sandbox/config/types.ts';
export type { BackgroundProcess } from './sandbox/exec/background.ts';
export type { ExecResult } from './sandbox/exec/collect.ts';
export type {
  FileContent,
  FileEntry,
  ListFilesOptions,
  ReadFileOptions,
  ReadOptions,
  WriteOptions,
} from './sandbox/files/types.ts';
export type { Layout, LayoutMount, Paths } from './sandbox/folders/layout.ts';
export type { Policy } from './sandbox/folders/over-folders.ts';
export type { SyncStatus } from './sandbox/git/sync/status.ts';
export {
  type AgentOptions,
  createSandbox,
  listSandboxes,
  openSandbox,
  type Sandbox,
  type SandboxOptions,
} from './sandbox/handle.ts';
export type { SandboxInfo } from './sandbox/lifecycle/describe.ts';
export type { Removed, RemoveOptions } from './sandbox/lifecycle/remove.ts';
export type { SyncOptions } from './sandbox/lifecycle/sync.ts';
export type { Forward } from './sandbox/ports/forwards.ts';
export type { Operation, ProgressEvent } from './sandbox/progress.ts';
export { listRaces, mergeRace, race, removeRace } from './sandbox/race/library.ts';
export type { MergeRaceOptions, RaceMerge } from './sandbox/race/merge.ts';
export type { RemovedRace, RemoveRaceOptions } from './sandbox/race/remove.ts';
export type { Race, RaceOptions, RaceTask, RankedEntrant } from './sandbox/race/types.ts';
export type { Conflict } from './sandbox/review/conflicts.ts';
export type { Diff, DiffOptions, FileDiff } from './sandbox/review/diff.ts';
export type { Flag } from './sandbox/review/flags.ts';
export type { Merged, MergeOptions } from './sandbox/review/merge.ts';
export { SandboxError } from './sandbox/shared/errors.ts';
export type { SignedBranch } from './sandbox/signing/rewrite.ts';
export type {
  AgentRun,
  Diagnosis,
  DoctorOptions,
  FolderSandbox,
  FolderSandboxOptions,
  Pipeline,
  PipelineOptions,
  PruneOptions,
  PruneReport,
  RunAgentOptions,
};

/** A sandbox over any folder, or over a layout of named ones. It has no network by default, and ends with this process. */
export async function createFolderSandbox(options: FolderSandboxOptions): Promise<FolderSandbox> {
  const cwd = process.cwd();
  return (await import('./sandbox/folders/handles.ts')).folderSandbox(options, cwd);
}

/** The same, with a policy for each stage. All of them start now, or none. */
export async function createPipeline<Stage extends string>(options: PipelineOptions<Stage>): Promise<Pipeline<Stage>> {
  const cwd = process.cwd();
  return (await import('./sandbox/folders/handles.ts')).pipeline(options, cwd);
}

/** Gives an agent a task in a branch's sandbox, which is created if need be. Aborting stops the agent. */
export async function runAgent(options: Omit<RunAgentOptions, 'strict'>): Promise<AgentRun> {
  return (await import('./sandbox/agents/run.ts')).runAgent({ ...options, strict: true });
}

/** Checks the machine, and a repository's settings. */
export async function doctor(options?: DoctorOptions): Promise<Diagnosis> {
  return (await import('./sandbox/doctor/doctor.ts')).doctor(options);
}

/** Finds what removed sandboxes and interrupted commands have left, and clears it. */
export async function prune(options?: PruneOptions): Promise<PruneReport> {
  return (await import('./sandbox/prune/prune.ts')).prune(options);
}
