import { type EngineName, machine } from '../test/support/machine.ts';
import { Field } from './field.ts';
import type { Column, Sample, Scenario } from './types.ts';

const SLOW_RUNS = 3;

export interface Cell {
  engine: EngineName;
  column: Column;
  samples: number[];
  failure?: string;
}

/** Each round takes one sample of every cell, so that a busy moment falls on all alike. */
export async function runScenario(scenario: Scenario, runs: number, signal: AbortSignal): Promise<Cell[]> {
  const engines = machine().engines.filter(({ backend }) => scenario.backends?.includes(backend) ?? true);
  const fields = engines.map((engine) => new Field(engine));
  const entries: { cell: Cell; field: Field; sample?: Sample }[] = [];
  try {
    for (const field of fields) {
      await field.open(scenario);
      for (const column of scenario.columns.filter((each) => field.has(each))) {
        entries.push({ cell: { engine: field.engine.name, column, samples: [] }, field });
      }
    }
    const last = scenario.slow && !scenario.everyRun ? Math.min(runs, SLOW_RUNS) : runs;
    // Round 0 warms up and is not kept. Each round starts one cell later, so that none is always first.
    for (let round = scenario.once ? last : 0; round <= last; round++) {
      const first = round % entries.length;
      for (const entry of [...entries.slice(first), ...entries.slice(0, first)]) {
        const { cell, field } = entry;
        signal.throwIfAborted();
        if (cell.failure) continue;
        field.enter();
        try {
          entry.sample ??= await scenario.prepare(field, cell.column);
          await field.settle();
          const value = await entry.sample();
          await field.settle();
          if (round > 0) cell.samples.push(value);
        } catch (error) {
          cell.failure = String(error);
        }
      }
    }
    return entries.map(({ cell }) => cell);
  } finally {
    for (const field of fields) await field.close();
  }
}
