import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { endProcess } from '../support/index.ts';
import type { Scene } from './scene.ts';
import { Tripwire } from './tripwire.ts';

export interface Fault {
  name: string;
  strike(scene: Scene, cliPid: number, branch: string): unknown;
  /** Brings back what does not come back by itself. */
  mend?(): Promise<unknown>;
  /** Counts only this program's calls as steps. */
  only?: string;
}

export const FAULTS = {
  cli: { name: 'kill -9 of the CLI', strike: (_scene, pid) => endProcess(pid) },
  interrupt: { name: 'SIGINT', strike: (_scene, pid) => process.kill(pid, 'SIGINT') },
  broker: {
    name: 'kill -9 of the broker',
    strike: (scene) => scene.world.brokerPids().length > 0 && endProcess(scene.brokerPid()),
  },
  worker: {
    name: 'kill -9 of the worker',
    async strike(scene, _pid, branch) {
      for (const { pid, name } of scene.processesOf(branch)) if (name === 'ai-worker') await endProcess(pid);
    },
  },
  sandbox: {
    name: 'kill -9 of every process in the sandbox',
    strike: (scene, _pid, branch) => Promise.all(scene.processesOf(branch).map(({ pid }) => endProcess(pid))),
  },
} satisfies Record<string, Fault>;

let cases = 0;

/** Each operation strikes at one step, checks what the next command makes of it, and says whether that step exists. */
export function killCases(scene: Scene) {
  const { world } = scene;
  const tripwire = new Tripwire(world);

  async function struck(args: string[], at: number, fault: Fault) {
    const result = await tripwire.run(args, at, (pid) => fault.strike(scene, pid, args[1] as string), fault.only);
    if (result) await fault.mend?.();
    // A command that lives to fail names a cause and a next step.
    if (result?.exitCode) expect(result.stderr).toMatch(/^error (?!UNEXPECTED)[A-Z_]+: .+\n.+|^! .+/m);
    return result;
  }

  async function create(fault: Fault, at: number) {
    const branch = `c${cases++}`;
    const result = await struck(['create', branch], at, fault);
    if (fault === FAULTS.interrupt && result?.exitCode) {
      expect([result.exitCode, await scene.info(branch), await scene.git('branch', '--list', branch)]).toEqual([
        130,
        undefined,
        '',
      ]);
    }
    if (at % 2 === 0) await scene.ok('prune');
    await scene.create(branch);
    const tip = await scene.sh(branch, 'echo b >> a.txt && git commit -qam work && git rev-parse HEAD');
    await scene.ok('rm', branch);
    expect(await scene.git('rev-parse', branch)).toBe(tip);
    return !!result;
  }

  /** `exec` returns once its commit is on the host, so its steps are those of a sync. */
  async function sync(fault: Fault, at: number) {
    const branch = `s${cases++}`;
    const { worktree } = await scene.create(branch);
    await scene.sh(
      branch,
      'echo b > b && git add b && git update-ref refs/next $(git commit-tree -p HEAD -m work $(git write-tree))',
    );
    const commit = ['git', 'reset', '--soft', 'refs/next'];
    const result = await struck(['exec', branch, '--', ...commit], at, fault);
    // An early strike comes before the command has run.
    await scene.ok('exec', branch, '--', ...commit);
    await scene.ok('sync', branch);
    expect(await scene.git('log', '-1', '--format=%s', branch)).toBe('work');
    // The index moved with the branch, so the next commit on the host reverts nothing.
    expect(await world.git(worktree, 'diff', '--cached', '--name-only')).toBe('');
    await world.git(worktree, 'commit', '--quiet', '--allow-empty', '--message=host');
    expect(await scene.sh(branch, 'git log --format=%s -2')).toBe('host\nwork');
    await scene.ok('rm', branch, '--force');
    return !!result;
  }

  async function rm(fault: Fault, at: number) {
    const branch = `r${cases++}`;
    const { worktree } = await scene.create(branch);
    const tip = await scene.sh(
      branch,
      'git commit -q --allow-empty -m work; echo c > c; git add c; echo i > ignored; git rev-parse HEAD',
    );
    writeFileSync(join(worktree, 'host'), 'staged on the host');
    await world.git(worktree, 'add', 'host');
    const result = await struck(['rm', branch, '--force'], at, fault);
    if (at % 2 === 0) await scene.ok('prune');
    if (existsSync(worktree)) await scene.ok('rm', branch, '--force');
    await scene.ok('restore', branch);
    expect(await scene.sh(branch, 'git rev-parse HEAD; git diff --cached --name-only; cat ignored')).toBe(
      `${tip}\nc\ni`,
    );
    expect(await world.git(worktree, 'diff', '--cached', '--name-only')).toBe('host');
    expect(readFileSync(join(worktree, 'host'), 'utf8')).toBe('staged on the host');
    await scene.ok('rm', branch, '--force');
    return !!result;
  }

  return { create, sync, rm };
}
