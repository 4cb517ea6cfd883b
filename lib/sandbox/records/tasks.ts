import { parse } from 'yaml';
import { SandboxError } from '../shared/errors.ts';
import { readUntrusted } from '../state/untrusted-file.ts';
import { TASKS_FOLDER } from './find.ts';
import type { Repository } from './record.ts';

const STAGES = ['active', 'completed', 'blocked', 'archive'];
const MAX_TASK_BYTES = 1024 * 1024;

/** The `branch:` of a task file's front matter. Only that line is parsed, as titles are often not valid YAML. */
export function branchOfTask(text: string, path: string): string {
  const invalid = (why: string): SandboxError =>
    new SandboxError(
      'INVALID_TASK',
      `${path} ${why}.`,
      'Start the file, saved as UTF-8, with the lines `---`, `branch: <name>` and `---`.',
    );
  const lines = text
    .trimStart()
    .split(/\r\n?|\n/)
    .map((line) => line.trimEnd());
  const end = lines.findIndex((line, at) => at > 0 && /^(\s*---|\.\.\.)$/.test(line));
  if (lines[0] !== '---' || end < 0) throw invalid('has no front matter');
  const matter = lines.slice(1, end).filter((line) => line.trim() && !line.trim().startsWith('#'));
  const indent = matter.reduce((least, line) => Math.min(least, line.search(/\S/)), Number.POSITIVE_INFINITY);
  const values = matter.flatMap((line) => /^["']?branch["']?\s*:(.*)$/i.exec(line.slice(indent))?.[1] ?? []);
  if (values.length > 1) throw invalid('names a branch more than once');
  let branch: unknown;
  try {
    branch = parse(values[0]?.trim() ?? '', { schema: 'failsafe', logLevel: 'error' });
  } catch {
    throw invalid('has a `branch:` line that is not valid YAML');
  }
  if (typeof branch !== 'string' || !branch.trim() || /^\s*(null|~)\s*(#|$)/i.test(values[0] ?? ''))
    throw invalid('names no branch on a `branch:` line');
  if (branch.includes('\ufffd')) throw invalid('has a `branch:` line that is not UTF-8');
  return branch.trim();
}

/** Sandboxes can write task files, so these are read as theirs. */
export function readTaskBranch({ root }: Repository, taskId: string): string {
  for (const stage of root ? STAGES : []) {
    const path = `${TASKS_FOLDER}/${stage}/${taskId}/task.md`;
    const data = readUntrusted(root as string, path, MAX_TASK_BYTES);
    if (data) return branchOfTask(new TextDecoder().decode(data), path);
  }
  const hint = `Check the id, or write ${TASKS_FOLDER}/active/${taskId}/task.md in the main checkout.`;
  throw new SandboxError('TASK_NOT_FOUND', `There is no ${taskId} under ${TASKS_FOLDER}/{${STAGES}}.`, hint);
}
