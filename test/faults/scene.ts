import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { isAlive, until, type World } from '../support/index.ts';

export const names = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

export const RECORDS = ['record.json', 'record.copy.json'];

export function editRecord(folder: string, changes: object): void {
  for (const path of RECORDS.map((name) => join(folder, name)))
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...changes }));
}

/** The commands and the checks that the fault tests share, on a world's first repository. */
export class Scene {
  repo = '';

  constructor(readonly world: World) {}

  async open() {
    this.repo = await this.world.repo({ 'a.txt': 'a\n', '.gitignore': 'ignored\n' });
  }

  run(...args: string[]) {
    return this.world.ai(['sandbox', ...args]);
  }

  ok(...args: string[]) {
    return this.world.ok('ai', ['sandbox', ...args]);
  }

  async json(...args: string[]) {
    return JSON.parse(await this.ok(...args, '--json'));
  }

  git(...args: string[]) {
    return this.world.git(this.repo, ...args);
  }

  sh(branch: string, script: string) {
    return this.ok('exec', branch, '--', 'sh', '-c', script);
  }

  /** Gives the sandbox's worktree and its private folder. */
  async create(branch: string, ...flags: string[]) {
    const { worktree } = await this.json('create', branch, ...flags);
    return { worktree: worktree as string, folder: dirname(worktree) };
  }

  async info(branch: string) {
    return (await this.json('ls')).find((info) => info.branch === branch);
  }

  brokerPid(): number {
    return JSON.parse(readFileSync(join(this.world.state, 'broker.json'), 'utf8')).pid;
  }

  /** The broker's resident memory, now and at its highest. */
  brokerMiB() {
    const status = readFileSync(`/proc/${this.brokerPid()}/status`, 'utf8');
    const field = (name: string) => Math.round(Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)?.[1]) / 1024);
    return { now: field('VmRSS'), peak: field('VmHWM') };
  }

  /** The processes that have a folder of this world mounted, which are those of its sandboxes. */
  processesInside(folder = `${this.world.root.split('/').pop()}/`): { pid: number; name: string }[] {
    return names('/proc').flatMap((pid) => {
      try {
        const mounts = readFileSync(`/proc/${pid}/mountinfo`, 'utf8').split('\n');
        const inside = mounts.some((line) => line.includes(folder) && line.includes(' /workspace '));
        return inside ? [{ pid: Number(pid), name: readFileSync(`/proc/${pid}/comm`, 'utf8').trim() }] : [];
      } catch {
        return [];
      }
    });
  }

  processesOf(branch: string) {
    return this.processesInside(`${this.world.root.split('/').pop()}/home/.agent-infra/sandboxes/repo-${branch}-`);
  }

  async containers(): Promise<string[]> {
    const { engine, state } = this.world;
    if (!engine || engine.backend === 'bubblewrap') return names(join(state, 'bubblewrap'));
    const listing = await this.world.ok(engine.backend, [
      'ps',
      '--all',
      '--no-trunc',
      '--format={{.Names}} {{.Mounts}}',
    ]);
    return listing.split('\n').filter((line) => line.includes(state));
  }

  /** After `rm` and `prune`, nothing is left on the engine, in the state folder or in the repository. */
  async expectNoLeftovers() {
    const { state } = this.world;
    await this.ok('rm', '--all', '--force');
    // Other test files need the image, should this world be the one that built it.
    rmSync(join(state, 'images'), { recursive: true, force: true });
    await this.ok('prune', '--trash', '--yes');
    const helpers = this.world.brokerPids();
    await until(() => !helpers.some(isAlive) && !existsSync(join(state, 'broker.json')));
    const commands = async () =>
      (await this.world.ok('ps', ['-eo', 'args'])).split('\n').filter((line) => line.includes(state));
    await until(async () => (await commands()).length === 0, { timeoutMs: 25_000 }).catch(() => {});
    const dotGit = join(this.repo, '.git');
    expect({
      containers: await this.containers(),
      processes: [...this.processesInside(), ...(await commands())],
      state: ['sandboxes', 'spares', 'trash', 'repositories', 'locks'].flatMap((folder) => names(join(state, folder))),
      worktrees: names(join(dotGit, 'worktrees')),
      files: readdirSync(dotGit, { recursive: true, encoding: 'utf8' }).filter((name) =>
        /agent-infra|\.lock$|\.tmp$/.test(name),
      ),
      settings: readFileSync(join(dotGit, 'config'), 'utf8').match(/path = .*agent-infra.*/g) ?? [],
    }).toEqual({ containers: [], processes: [], state: [], worktrees: [], files: [], settings: [] });
    await this.git('fsck', '--strict');
  }
}
