import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { allSettled } from '../../lib/sandbox/shared/concurrency.ts';
import { SHELL_AGENT } from '../sandbox/remote/contract.ts';
import { onCluster } from '../support/cluster/suite.ts';
import { addNamespace, channelsOf, joinCluster, podsIn, useSmallImage } from '../support/cluster/user.ts';
import { createBox, useWorld } from '../support/index.ts';

const COUNTS = [5, 30];
/** Longer than the check of isolation goes on for. */
const SETTLE_MS = 15_000;
const IDLE_MS = 30_000;

function field(pid: number, file: string, name: string): number {
  return Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/${file}`, 'utf8'))?.[1]);
}

onCluster('many sandboxes on Kubernetes', (cluster, builder) => {
  const world = useWorld(builder, {
    agents: { shelly: SHELL_AGENT },
    kubernetes: { cpu_request: 0.01, memory_request: '64m' },
  });
  beforeAll(async () => {
    await Promise.all([addNamespace(cluster, 'many'), useSmallImage(world, cluster)]);
    joinCluster(world, cluster, 'many');
  });

  test('a race of ten is ranked, merged and removed', async () => {
    const cwd = await world.repo({ answer: '0\n' });
    const ai = async (...args: string[]) =>
      JSON.parse(await world.ok('ai', ['sandbox', 'race', 'r', ...args, '--json'], { cwd }));
    world.configure({ tools: ['shelly'] });
    const prompt = 'case $AGENT_INFRA_BRANCH in *-7) echo 42;; *) hostname;; esac >answer';
    const { entrants } = await ai('-n', '10', '-j', '10', '-p', prompt, '--check', 'grep -qx 42 answer');
    expect(entrants.map(({ outcome }) => outcome)).toEqual(['passed', ...Array(9).fill('failed')]);
    expect((await ai('--pick', 'best', '--rm')).removal.failures).toEqual([]);
    expect(readFileSync(join(cwd, 'answer'), 'utf8')).toBe('42\n');
    expect(await world.git(cwd, 'show', 'r-shelly-10:answer')).toBe('sandbox-r-shelly-10');
    expect(await podsIn(cluster, 'many')).toEqual([]);
  });

  test('each costs one kubectl, and no request while it runs', async () => {
    const cwd = await world.repo();
    const ai = (...args: string[]) => world.ok('ai', ['sandbox', ...args], { cwd });
    const requestsOf = async (work: () => Promise<unknown>) => {
      const before = cluster.requests().length;
      await work();
      return cluster
        .requests()
        .slice(before)
        .map(({ verb, uri }) => `${verb} ${uri.slice(0, 90)}`);
    };
    await world.endBroker();
    await ai('create', 'box-0');
    const verbs = [
      ['create', 'x'],
      ['exec', 'x', 'git', 'commit', '--allow-empty', '-m', 'x'],
      ['ls'],
      ['stop', 'x'],
      ['start', 'x'],
      ['rm', 'x'],
    ];
    for (const args of verbs) console.log(args[0], await requestsOf(() => ai(...args)));

    let made = 1;
    for (const count of COUNTS) {
      while (made < count) {
        await allSettled(
          Array.from({ length: Math.min(5, count - made) }, () => createBox(world, cwd, `box-${made++}`)),
        );
      }
      await sleep(SETTLE_MS);
      expect(
        await requestsOf(() =>
          sleep(IDLE_MS)
            .then(() => ai('exec', 'box-1', 'true'))
            .then(() => ai('ls')),
        ),
      ).toEqual([]);
      const channels = await channelsOf(world);
      expect(channels).toHaveLength(count);
      const broker = world.brokerPids().at(-1);
      const each = (file: string, name: string) =>
        channels.reduce((sum, pid) => sum + field(pid, file, name), 0) / count;
      console.log({
        count,
        brokerMiB: field(broker, 'status', 'VmRSS') / 1024,
        brokerFiles: Number(await world.ok('sh', ['-c', `ls /proc/${broker}/fd | wc -l`])),
        brokerWatches: Number(
          await world.ok('sh', ['-c', `cat /proc/${broker}/fdinfo/* 2>/dev/null | grep -c ^inotify`]),
        ),
        kubectlPrivateMiB: each('status', 'RssAnon') / 1024,
        kubectlThreads: each('status', 'Threads'),
      });
    }
  });
});
