import { availableParallelism, cpus, release, totalmem, type } from 'node:os';
import { execa } from 'execa';
import { client } from '../test/support/engines/client.ts';
import { machine, type TestEngine } from '../test/support/machine.ts';
import type { Cell } from './run-scenario.ts';
import { COLUMNS, type Scenario } from './types.ts';

export interface Outcome {
  scenario: Scenario;
  cells: Cell[];
}

function median(cell: Cell | undefined): number {
  if (!cell || cell.failure) return Number.NaN;
  const sorted = cell.samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

function figure(value: number): string {
  return value.toLocaleString('en', value < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 });
}

function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

export function tables(outcomes: Outcome[]): string {
  const columns = COLUMNS.filter((column) => outcomes.some(({ scenario }) => scenario.columns.includes(column)));
  const figures: string[][] = [];
  const targets: string[][] = [];
  for (const { scenario, cells } of outcomes) {
    const find = (engine: string, column: string): Cell | undefined =>
      cells.find((cell) => cell.engine === engine && cell.column === column);
    const show = (cell: Cell | undefined): string => (cell ? (cell.failure ? 'failed' : figure(median(cell))) : '');
    for (const engine of new Set(cells.map((cell) => cell.engine))) {
      const title = `${scenario.title} (${scenario.unit ?? 'ms'})`;
      figures.push([title, engine, ...columns.map((column) => show(find(engine, column)))]);
    }
    for (const { title, value, atMost } of scenario.targets) {
      const measured = value((engine, column) => median(find(engine, column)));
      const verdict = Number.isNaN(measured)
        ? ['', 'not measured']
        : [measured.toFixed(2), measured <= atMost ? 'met' : 'missed'];
      targets.push([scenario.title, title, String(atMost), ...verdict]);
    }
  }
  return `${table(['Scenario', 'Engine', ...columns], figures)}\n\n${table(['Scenario', 'Target', 'At most', 'Measured', 'Result'], targets)}`;
}

async function versionOf(engine: TestEngine): Promise<string> {
  if (engine.backend === 'bubblewrap') return (await execa('bwrap', ['--version'])).stdout;
  const side = engine.backend === 'docker' ? 'Server' : 'Client';
  return `${engine.name} ${await client(engine, ['version', '--format', `{{.${side}.Version}}`])}`;
}

export async function hardware(): Promise<string> {
  const engines = await Promise.all(machine().engines.map(versionOf));
  const computer = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const git = (await execa('git', ['--version'])).stdout;
  return [computer, `${type()} ${release()}`, `Node ${process.versions.node}`, git, ...engines].join(', ');
}
