import { backendOf } from '../backends/index.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { withSandbox } from './locked.ts';
import { rebuildLocked } from './rebuild.ts';
import type { Started } from './start.ts';

/** Rebuilds one sandbox with more system packages, and remembers them. A build that fails changes nothing. */
export function addPackages(sandbox: SandboxRecord, names: string[], operation: Operation = {}): Promise<Started> {
  return withSandbox(sandbox, operation, (record) => {
    if (!backendOf(record.engine).usesImages) {
      throw new SandboxError(
        'PACKAGES_UNSUPPORTED',
        `${record.branch} runs on ${record.engine.backend}, which has no image to add packages to.`,
        "It uses this machine's programs: install the package with your system's package manager.",
      );
    }
    const packages = [...new Set([...(record.options.overrides?.image?.packages ?? []), ...names])];
    return rebuildLocked(record, { ...operation, config: { image: { packages } } });
  });
}
