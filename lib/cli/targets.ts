import { findRecord, recordsOf } from '../sandbox/records/find.ts';
import { locate } from '../sandbox/records/locate.ts';
import type { SandboxRecord } from '../sandbox/records/record.ts';
import { inLanes } from '../sandbox/shared/concurrency.ts';
import { toSandboxError } from '../sandbox/shared/errors.ts';
import { usageError } from './command.ts';
import { printError, printJson } from './output.ts';

const AT_ONCE = 6;

export const ALL_OPTION = { all: { type: 'boolean', short: 'a', help: 'Every sandbox of this repository' } } as const;

/** The sandbox that a branch or task id names, in the repository that we are in. */
export async function sandboxNamed(typed: string): Promise<SandboxRecord> {
  return findRecord(await locate('.', typed), typed);
}

/** All are looked up before any is acted on, so that a typo changes nothing. */
export async function sandboxesNamed(typed: string[], all: boolean | undefined): Promise<SandboxRecord[]> {
  if (typed.length > 0 === !!all)
    throw usageError(all ? 'Give branches or --all, not both.' : 'Give a branch, or --all.');
  const place = await locate('.', typed[0]);
  if (all) return recordsOf(place);
  const records = await Promise.all(typed.map((name) => findRecord(place, name)));
  return [...new Map(records.map((record) => [record.name, record])).values()];
}

/** Acts on each sandbox and shows each result. One failure does not stop the others; it makes the exit code 1. */
export async function forEachSandbox<T>(
  records: SandboxRecord[],
  json: boolean | undefined,
  act: (record: SandboxRecord) => Promise<T>,
  show: (result: T) => void,
): Promise<number> {
  const results: unknown[] = [];
  let exitCode = 0;
  await inLanes([...records.entries()], AT_ONCE, async ([at, record]) => {
    try {
      const result = await act(record);
      results[at] = result;
      if (!json) show(result);
    } catch (thrown) {
      const error = toSandboxError(thrown);
      results[at] = { branch: record.branch, error: { code: error.code, message: error.message, hint: error.hint } };
      printError(error);
      exitCode = 1;
    }
  });
  if (json) printJson(results);
  return exitCode;
}
