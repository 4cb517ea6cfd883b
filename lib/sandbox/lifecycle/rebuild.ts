import type { ConfigInput } from '../config/types.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { withSandbox } from './locked.ts';
import { configOf, withOptions } from './preflight.ts';
import { requireWhole } from './running.ts';
import { getReady, type Started, startStopped } from './start.ts';
import { stopLocked } from './stop.ts';

export interface RebuildOptions extends Operation {
  /** Pulls the base image again, and installs today's versions of everything on it. */
  refresh?: boolean;
  profile?: string;
  config?: ConfigInput;
}

/** The caller holds the sandbox's lock. */
export async function rebuildLocked(found: SandboxRecord, options: RebuildOptions): Promise<Started> {
  requireWhole(found);
  const asked = withOptions(found, options);
  const { backend } = await configOf(found.repo, asked);
  const anyEngine = backend === 'auto' ? found.engine.backend === 'host' : backend !== found.engine.backend;
  const ready = await getReady({ ...found, options: asked }, { ...options, anyEngine });
  if (anyEngine && (found.engine.remote || ready.engine.remote)) {
    const message = `${found.branch} cannot move to or from an engine on another machine.`;
    throw new SandboxError('REMOTE_UNSUPPORTED', message, 'Commit its work, remove it, and create it again there.');
  }
  return startStopped({ ...(await stopLocked(found, 'remove')), options: asked }, options, ready);
}

/** Replaces a sandbox's container, and keeps its worktree and home. A build that fails leaves it running. */
export function rebuildSandbox(sandbox: SandboxRecord, options: RebuildOptions = {}): Promise<Started> {
  return withSandbox(sandbox, options, (found) => rebuildLocked(found, options));
}
