import { basename } from 'node:path';
import { activityWord } from '../../sandbox/activity/activity.ts';
import type { SandboxInfo } from '../../sandbox/lifecycle/describe.ts';
import { describeAll } from '../../sandbox/lifecycle/list.ts';
import { recordsOf } from '../../sandbox/records/find.ts';
import { locate } from '../../sandbox/records/locate.ts';
import { listRecords, scanRecords } from '../../sandbox/records/store.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { age } from '../age.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import type { Column } from '../fit.ts';
import { colors, print, printJson, printNotice } from '../output.ts';
import { tableForScreen } from '../table.ts';

function row(
  { branch, state, sync, backend, ahead, changed, createdAt, ports, agent }: SandboxInfo,
  withAgent: boolean,
): string[] {
  const paint = state === 'running' ? colors.green : state === 'stopped' ? colors.dim : colors.yellow;
  const status =
    paint(state) + (sync === 'synced' ? '' : colors.yellow(`, ${sync === 'failed' ? 'sync failed' : sync}`));
  const urls = ports.map(({ port, url }) => `${port}: ${url}`).join('  ');
  const doing = agent
    ? (agent.state === 'waiting' ? colors.yellow : String)(`${agent.tool} ${activityWord(agent)}`)
    : '';
  return [
    printable(branch),
    status,
    ...(withAgent ? [doing] : []),
    backend,
    String(ahead ?? '?'),
    String(changed ?? '?'),
    age(createdAt),
    urls,
  ];
}

export const command = defineCommand({
  usage: '',
  options: { all: { type: 'boolean', short: 'a', help: 'The sandboxes of every repository' }, ...JSON_OPTION },
  async run(_args, { all, json }) {
    const stored = scanRecords('sandboxes');
    const infos = await describeAll(all ? listRecords(undefined, stored) : await recordsOf(await locate('.'), stored));
    for (const { error } of stored) if (error) printNotice(`${error.message} ${error.hint}`);
    if (json) return printJson(infos);
    if (infos.length === 0) return print('No sandboxes. Make one with `ai sandbox create <branch>`.');
    const withAgent = infos.some(({ agent }) => agent);
    const columns: Column[] = [
      ...(all ? [{ title: 'REPOSITORY', min: 10 }] : []),
      { title: 'BRANCH', min: 30, middle: true },
      { title: 'STATE' },
      ...(withAgent ? [{ title: 'AGENT', min: 16, middle: true }] : []),
      { title: 'BACKEND', drop: 1 },
      { title: 'AHEAD', drop: 4 },
      { title: 'CHANGED', drop: 5 },
      { title: 'AGE', drop: 2 },
      { title: infos.some(({ ports }) => ports.length > 0) ? 'PORTS' : '', min: 28, drop: 3 },
    ];
    const rows = infos.map((info) => [...(all ? [printable(basename(info.repository))] : []), ...row(info, withAgent)]);
    print((await tableForScreen(columns, rows)).join('\n'));
    // An engine that is down is one warning, however many sandboxes it has.
    for (const warning of new Set(infos.flatMap(({ warnings }) => warnings))) {
      const branches = infos.filter(({ warnings }) => warnings.includes(warning)).map(({ branch }) => branch);
      print(`${colors.yellow('!')} ${printable(`${branches.join(', ')}: ${warning}`)}`);
    }
  },
});
