import { readdirSync } from 'node:fs';
import { loadavg } from 'node:os';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { isRoot } from '../test/support/machine.ts';
import { startMachine } from '../test/support/start.ts';
import { installPeers } from './peers.ts';
import { hardware, type Outcome, tables } from './report.ts';
import { runScenario } from './run-scenario.ts';
import type { Scenario } from './types.ts';

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

// Libraries run in this process, so it measures the Podman of its own user.
const podman = isRoot ? 'podman' : 'podman-rootless';
const { values } = parseArgs({
  options: {
    only: { type: 'string' },
    all: { type: 'boolean' },
    runs: { type: 'string', default: '7' },
    engines: { type: 'string', default: `docker,${podman},bubblewrap` },
  },
});
const folder = join(import.meta.dirname, 'scenarios');
const known = readdirSync(folder)
  .map((file) => basename(file, '.ts'))
  .sort();
const names = values.only?.split(',') ?? known;
const runs = Number(values.runs);
if (!Number.isInteger(runs) || runs < 1) refuse('--runs takes a whole number, 1 or more.');
if (!names.every((name) => known.includes(name))) refuse(`--only takes some of: ${known.join(',')}`);
if (!values.engines.split(',').every((name) => ['docker', podman, 'bubblewrap'].includes(name))) {
  refuse(`--engines takes some of: docker,${podman},bubblewrap`);
}

const interrupt = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interrupt.abort());
// Sandcastle adds listeners for each sandbox.
process.setMaxListeners(0);

const load = loadavg()[0]?.toFixed(1);
const peers = await installPeers();
const stop = await startMachine(values.engines);
try {
  const setting = `${await hardware()}, ${peers.join(', ')}`;
  const outcomes: Outcome[] = [];
  for (const name of names) {
    const scenario: Scenario = (await import(join(folder, `${name}.ts`))).default;
    if (scenario.slow && !values.only && !values.all) continue;
    console.error(`Measuring ${name}`);
    const cells = await runScenario(scenario, runs, interrupt.signal);
    for (const { engine, column, failure } of cells.filter((cell) => cell.failure)) {
      console.error(`${column} failed on ${engine}: ${failure}`);
      process.exitCode = 1;
    }
    outcomes.push({ scenario, cells });
    // So that an interrupted run has not been for nothing.
    console.error(tables([{ scenario, cells }]));
  }
  console.log(`Medians of ${runs} on ${setting}. Load average at the start: ${load}.\n\n${tables(outcomes)}`);
} finally {
  await stop();
}
