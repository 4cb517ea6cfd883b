import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Contribution, Feature } from '../features.ts';
import { controlMount } from '../lifecycle/control-files.ts';
import type { Check } from '../lifecycle/verify.ts';
import { packageFile } from '../package-files.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { INSIDE, PLAIN_NODE } from '../shared/layout.ts';
import { detectSetup } from './detect.ts';
import { ENV_MARK, notSet, passedNames } from './env.ts';
import { HELPER_FILE } from './files.ts';
import { unfinishedWarning } from './link.ts';

/**
 * An attached editor takes its variables from a login shell. The values are asked for each time, so that none is
 * stored. Commands that the worker starts have them already, with their caller's changes.
 */
const PROFILE = `[ -n "\${${ENV_MARK}:-}" ] || eval "$(${PLAIN_NODE} node ${INSIDE.worker} env 2>/dev/null)"\n`;

export const workspaceFeature: Feature = {
  async prepare(record, { onProgress }) {
    const unset = passedNames(record).filter((name) => process.env[name] === undefined);
    for (const message of [...unset.map(notSet), ...unfinishedWarning(record)])
      onProgress?.({ type: 'notice', message });
    const files: Contribution['files'] = { [HELPER_FILE]: readFileSync(packageFile('dist', HELPER_FILE)) };
    const mounts = record.engine.vm ? await (await import('./volumes.ts')).volumeMounts(record) : [];
    if (record.image && Object.keys(record.config.env).length > 0) {
      files['profile.sh'] = PROFILE;
      mounts.push(controlMount(record, 'profile.sh', '/etc/profile.d/agent-infra-env.sh'));
    }
    return { files, mounts };
  },
  async discarded(record) {
    if (record.engine.vm) await (await import('../services/volumes.ts')).removeVolumesOf(record);
  },
};

function noteLeftOut({ repo, worktree, config }: SandboxRecord, { onProgress }: Operation): void {
  const { copy } = config.workspace;
  if (!repo.root || copy?.length === 0) return;
  const left = readdirSync(repo.root, { withFileTypes: true })
    .filter((entry) => /^\.env(\.|$)/.test(entry.name) && !entry.isDirectory() && !copy?.includes(entry.name))
    .map(({ name }) => name)
    .filter((name) => !lstatSync(join(worktree, name), { throwIfNoEntry: false }));
  if (left.length === 0) return;
  const way = `add \`copy = ${JSON.stringify(left)}\` under [workspace] in .agent-infra.toml`;
  onProgress?.({ type: 'notice', message: `Left out ${left.join(', ')}. If the agent may read that, ${way}.` });
}

export interface Furnished {
  checks: Check[];
  /** To be thrown once the sandbox is recorded as whole, since it is kept. */
  failure?: unknown;
}

/** The last step of `create`: dependencies and ignored files. It loads nothing where there are none. */
export async function furnish(record: SandboxRecord, checks: Check[], operation: Operation): Promise<Furnished> {
  const { setup = detectSetup(record.worktree), copy = [], after_setup } = record.config.workspace;
  const idle = setup.length + copy.length + after_setup.length === 0;
  const done: Furnished = idle
    ? { checks: [] }
    : await (await import('./setup.ts')).firstSetup(record, setup, checks, operation);
  if (!done.failure) noteLeftOut(record, operation);
  return done;
}
