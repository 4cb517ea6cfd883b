import { isDeepStrictEqual } from 'node:util';
import { isBranchName } from '../sandbox/git/ref-name.ts';
import { type CreateOptions, create } from '../sandbox/lifecycle/create.ts';
import type { Operation } from '../sandbox/progress.ts';
import { recordOfBranch, recordsOf } from '../sandbox/records/find.ts';
import type { Place } from '../sandbox/records/locate.ts';
import { sandboxName } from '../sandbox/records/names.ts';
import { type SandboxRecord, sandboxFolder } from '../sandbox/records/record.ts';
import { codeOf, SandboxError } from '../sandbox/shared/errors.ts';
import { Git } from '../sandbox/shared/git.ts';
import { withLock } from '../sandbox/state/lock.ts';
import { livePid, processId } from '../sandbox/state/process-id.ts';
import { readCached, writeStored } from '../sandbox/state/store.ts';

/** A sandbox's commits move its branch, so one on a branch of the user's would be a merge. */
export const PREFIX = 'mcp/';

/** All that the user decides. No tool has a parameter for any of it. */
export interface ServerOptions extends Pick<CreateOptions, 'repo' | 'profile' | 'config'> {
  /** Sandboxes of the user's that the model may work in, by id. */
  shared: string[];
  maxSandboxes: number;
}

/** Marks a sandbox that a model made. */
interface Claim {
  /** The process of the server that uses it. */
  server: string;
}

const claimFile = ({ name }: SandboxRecord): string => sandboxFolder(name, 'mcp.json');

function branchFor(name: string): string {
  return name.startsWith(PREFIX) ? name : PREFIX + name;
}

/** Which of one repository's sandboxes a model may make, use and remove. */
export class Access {
  /** By id, since another's sandbox may later have the same branch. */
  readonly #made = new Set<string>();
  readonly #resumed = new Set<string>();
  readonly #creating = new Set<string>();

  constructor(
    private readonly place: Place,
    private readonly options: ServerOptions,
  ) {}

  #mayUse({ id }: SandboxRecord): boolean {
    return this.#made.has(id) || this.#resumed.has(id) || this.options.shared.includes(id);
  }

  /** An ended server's sandbox can be taken up again, unless that would give this model another's settings. */
  #mayResume(record: SandboxRecord): boolean {
    const claim = readCached<Claim>(claimFile(record));
    const { profile, config } = this.options;
    const same = record.options.profile === profile && isDeepStrictEqual(record.options.overrides ?? {}, config ?? {});
    return claim !== undefined && !livePid(claim.server) && same;
  }

  async list(): Promise<{ usable: SandboxRecord[]; resumable: SandboxRecord[] }> {
    const all = await recordsOf(this.place);
    const usable = all.filter((record) => this.#mayUse(record));
    return { usable, resumable: all.filter((record) => !usable.includes(record) && this.#mayResume(record)) };
  }

  async find(name: string): Promise<SandboxRecord> {
    for (const branch of new Set([name, branchFor(name)])) {
      const record = await recordOfBranch(this.place, branch);
      if (record && this.#mayUse(record)) return record;
    }
    const hint = 'Call `create` to make or resume one; `list` shows those that you may use.';
    throw new SandboxError('SANDBOX_NOT_FOUND', `You have no sandbox ${JSON.stringify(name)}.`, hint);
  }

  async findOwn(name: string): Promise<SandboxRecord> {
    const record = await this.find(name);
    if (this.#made.has(record.id)) return record;
    const cause = `The sandbox of ${record.branch} was not made through this connection.`;
    throw new SandboxError('NOT_YOURS', cause, 'Leave it. The user can remove it with `ai sandbox rm`.');
  }

  async create(name: string, base: string | undefined, operation: Operation): Promise<SandboxRecord> {
    const branch = branchFor(name);
    if (!isBranchName(branch)) {
      const hint = 'Use letters, digits and `-`, as in `fix-login`.';
      throw new SandboxError('INVALID_BRANCH', `${JSON.stringify(branch)} is not a valid branch name.`, hint);
    }
    const baseRef = base === undefined ? undefined : await this.#refNamed(base);
    const locked = async (): Promise<SandboxRecord> => {
      this.#creating.add(branch);
      try {
        await this.#requireRoom(branch);
        return await this.#claim(branch, baseRef, operation);
      } finally {
        this.#creating.delete(branch);
      }
    };
    return withLock(`mcp-${sandboxName(this.place.repo.commonDir, branch)}`, locked, operation);
  }

  /** Any revision would include stashes, whose ignored files a sandbox is not shown. */
  async #refNamed(base: string): Promise<string> {
    const names = isBranchName(base) ? ['heads', 'tags', 'remotes'].map((kind) => `refs/${kind}/${base}`) : [];
    const refs = names.length > 0 ? await new Git(this.place.repo.commonDir).refs(...names) : {};
    const ref = names.find((name) => refs[name]);
    if (ref) return ref;
    const hint = 'Name one, or leave `base` out to start from where the user is.';
    throw new SandboxError('BASE_NOT_FOUND', `${JSON.stringify(base)} is not a branch or tag here.`, hint);
  }

  async #requireRoom(branch: string): Promise<void> {
    const { maxSandboxes, shared } = this.options;
    // Those under way are counted before the wait, in which one of them may finish.
    const branches = new Set(this.#creating);
    const own = (await this.list()).usable.filter(({ id }) => !shared.includes(id)).map((record) => record.branch);
    if (own.includes(branch) || new Set([...branches, ...own]).size <= maxSandboxes) return;
    const cause = `The user allows you ${maxSandboxes} sandboxes at a time.`;
    throw new SandboxError('TOO_MANY_SANDBOXES', cause, 'Work in one that `list` shows, or remove one.');
  }

  async #claim(branch: string, base: string | undefined, operation: Operation): Promise<SandboxRecord> {
    const found = await recordOfBranch(this.place, branch);
    // Creating it again would give the user's sandbox this server's settings.
    if (found && this.options.shared.includes(found.id)) return found;
    if (found && !this.#mayUse(found) && !this.#mayResume(found)) {
      throw new SandboxError('NOT_YOURS', `${branch} has a sandbox that is not yours.`, 'Choose another name.');
    }
    const { repo, profile, config } = this.options;
    const own = (record: SandboxRecord, reused: boolean): void => {
      writeStored(claimFile(record), { server: processId() } satisfies Claim);
      (reused ? this.#resumed : this.#made).add(record.id);
    };
    try {
      const { record, reused } = await create({ ...operation, repo, profile, config, branch, base });
      own(record, reused);
      return record;
    } catch (error) {
      // A failed setup leaves the sandbox running, to be mended.
      const left = codeOf(error) === 'SETUP_FAILED' && (await recordOfBranch(this.place, branch));
      if (left) own(left, left.id === found?.id);
      throw error;
    }
  }
}
