import { type GitConfigEntry, readHostGitConfig, splitKey } from '../gitconfig/host-config.ts';
import { Git } from '../shared/git.ts';
import type { RunOptions, RunResult } from '../shared/run.ts';

function namesIn(config: GitConfigEntry[], section: string): string[] {
  const keys = config.map(({ key }) => splitKey(key));
  return [...new Set(keys.flatMap((key) => (key.section === section && key.subsection) || []))];
}

/** The filters that are kept from running on a branch's files. */
export function untrustedFilters(config: GitConfigEntry[], trusted: string[]): string[] {
  return namesIn(config, 'filter').filter((name) => name !== 'lfs' && !trusted.includes(name));
}

/**
 * Arguments under which git runs none of the user's filters, merge drivers and configured hooks. Attributes choose which
 * of them runs, and they start in a folder where a branch may have replaced the script that they name.
 */
export function inertArgs(config: GitConfigEntry[], trustedFilters: string[] = []): string[] {
  const filters = untrustedFilters(config, trustedFilters).flatMap((name) =>
    ['clean=', 'smudge=', 'process=', 'required=false'].map((setting) => `filter.${name}.${setting}`),
  );
  // `true` is the usual way to say "keep ours".
  const drivers = config
    .filter(({ key, value }) => /^merge\..+\.driver$/.test(key) && value !== 'true')
    .map(({ key }) => `${key}=git merge-file %A %O %B`);
  // `core.hooksPath` has no say over these.
  const hooks = namesIn(config, 'hook').map((name) => `hook.${name}.enabled=false`);
  return [...filters, ...drivers, ...hooks, 'merge.renormalize=false'].flatMap((setting) => ['-c', setting]);
}

/** Any command that writes an index may read a file too, to see whether it changed in the index's own second. */
const READS_FILES = ['status', 'update-index', 'read-tree', 'write-tree', 'checkout-index'];

/** Git in a worktree whose files the agent writes. The guard there knows only the filters of the sandbox's last start. */
export class InertGit extends Git {
  constructor(
    gitDir: string,
    workTree: string,
    private readonly trustedFilters: string[],
  ) {
    super(gitDir, workTree);
  }

  override async run(args: readonly string[], options?: RunOptions): Promise<RunResult> {
    if (!args.some((arg) => READS_FILES.includes(arg))) return super.run(args, options);
    return super.run([...inertArgs(await readHostGitConfig(this.gitDir), this.trustedFilters), ...args], options);
  }
}
