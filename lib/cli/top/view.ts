import { basename } from 'node:path';
import { activityWord } from '../../sandbox/activity/activity.ts';
import type { Watched } from '../../sandbox/activity/overview.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { age } from '../age.ts';
import { type Cell, type Column, clip, fitTable, wrap } from '../fit.ts';
import { colors } from '../output.ts';

const COLUMNS: Column[] = [
  { title: 'REPOSITORY', min: 10, drop: 4 },
  { title: 'BRANCH', min: 18, middle: true },
  { title: 'AGENT', drop: 2 },
  { title: 'STATE' },
  { title: 'AHEAD', right: true, drop: 7 },
  { title: 'CHANGED', right: true, drop: 8 },
  { title: 'CPU', right: true, drop: 6 },
  { title: 'MEM', right: true, drop: 5 },
  { title: 'PORTS', min: 5, drop: 3 },
  { title: 'BLOCKED', min: 20, drop: 1 },
  { title: 'ALERTS', min: 9 },
];
const KEYS = [
  '↑↓ select  Enter attach  d diff  l log  a allow host  s stop/start  x remove  q quit',
  'Enter attach  d diff  l log  a allow  s stop/start  x remove  q quit',
  'Enter d l a s x  q quit',
];
const FOOTER_LINES = 4;
const DETAIL_LINES = 5;

export interface ViewState {
  infos: Watched[];
  selected: number;
  all: boolean;
  /** Takes the place of the list of keys: a question, or what became of the last action. */
  footer?: string;
}

function stateOf({ state, agent }: Watched): Cell {
  if (state === 'stopped' && !agent) return [state, colors.dim];
  if (state !== 'running' && state !== 'stopped') return [state, colors.yellow];
  if (!agent) return ['idle', colors.dim];
  const word = activityWord(agent);
  const paint = { working: colors.cyan, waiting: colors.yellow, finished: colors.green }[word] ?? colors.red;
  // Seconds would have the screen redrawn all the time.
  return [`${word} ${age(agent.since).replace(/^\d+s$/, '<1m')}`, paint];
}

function size(bytes: number): string {
  return bytes < 1000 * 2 ** 20 ? `${Math.round(bytes / 2 ** 20)}M` : `${(bytes / 2 ** 30).toFixed(1)}G`;
}

function alertsOf({ sync, blockedHosts, conflicts, warnings }: Watched): string {
  const alerts = [
    sync !== 'synced' && (sync === 'failed' ? 'sync failed' : sync),
    conflicts.length > 0 && 'conflict',
  ].filter(Boolean);
  if (alerts.length === 0 && warnings.length > 0) alerts.push('warning');
  if (blockedHosts.length > 0) alerts.push(`${blockedHosts.length} blocked`);
  return alerts.join(', ');
}

function row(info: Watched, all: boolean, selected: boolean): Cell[] {
  const { repository, branch, state, agent, ahead, changed, usage, ports, blockedHosts } = info;
  const paint = selected ? colors.bold : state === 'stopped' ? colors.dim : String;
  return [
    all ? printable(basename(repository)) : '',
    [printable(branch), paint],
    agent?.tool ?? '',
    stateOf(info),
    String(ahead ?? '?'),
    String(changed ?? '?'),
    usage ? `${usage.cpu}%` : '-',
    usage ? size(usage.memory) : '-',
    ports.map(({ port }) => port).join(' '),
    printable(blockedHosts.slice(-5).reverse().join(' ')),
    [alertsOf(info), colors.yellow],
  ];
}

export function sandboxTable({ infos, selected, all }: ViewState, width: number): string[] {
  return fitTable(
    COLUMNS,
    infos.map((info, at) => row(info, all, at === selected)),
    width,
    colors.dim,
  );
}

/** What the table has no room for. */
function details({ branch, agent, state, backend, ports, blockedHosts, warnings }: Watched, width: number): string[] {
  const line = (text: string): string => clip(printable(text), width);
  const facts = [`${state} on ${backend}`, agent && `${agent.tool} ${activityWord(agent)}`].filter(Boolean).join(', ');
  return [
    colors.bold(clip(printable(branch), width, true)),
    line([facts, ...ports.map(({ port, url }) => `${port}: ${url}`)].join('  ')),
    ...(blockedHosts.length > 0 ? [line(`Blocked: ${blockedHosts.toReversed().join(' ')}`)] : []),
    ...warnings.flatMap((warning) => wrap(printable(`! ${warning}`), width).map((text) => colors.yellow(text))),
  ];
}

function summary(infos: Watched[]): string {
  const words = infos.flatMap(({ agent }) => (agent ? activityWord(agent) : []));
  const counts = [...new Set(words)]
    .sort()
    .reverse()
    .map((word) => `${words.filter((one) => one === word).length} ${word}`);
  return [`${infos.length} sandbox${infos.length === 1 ? '' : 'es'}`, ...counts].join(', ');
}

/** Exactly `height` lines, none wider than `width`. */
export function frame(state: ViewState, { width, height }: { width: number; height: number }): string[] {
  const { infos, selected, footer } = state;
  const current = infos[selected];
  const below = height >= 16 ? DETAIL_LINES + 1 : 0;
  const room = Math.max(1, height - 3 - below);
  const first = selected - (selected % room);
  const [header = '', ...rows] = sandboxTable(state, width - 2);
  const page = infos.length > room ? ` (${first + 1}-${Math.min(first + room, infos.length)} shown)` : '';
  const body = current
    ? [
        `  ${header}`,
        ...rows.map((line, at) => `${at === selected ? colors.cyan('›') : ' '} ${line}`).slice(first, first + room),
        ...['', ...details(current, width)].slice(0, below && Math.max(below, height - 3 - rows.length)),
      ]
    : ['', clip('Make one with `ai sandbox create <branch>`, and it shows here.', width)];
  const lines = [clip(summary(infos) + page, width), ...body];
  const keys = colors.dim(KEYS.find(({ length }) => length <= width) ?? '');
  const last = footer ? wrap(printable(footer), width).slice(0, Math.min(FOOTER_LINES, height)) : [keys];
  return [...Array.from({ length: height - last.length }, (_, at) => lines[at] ?? ''), ...last];
}
