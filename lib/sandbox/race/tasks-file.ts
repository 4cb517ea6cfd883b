import { SandboxError } from '../shared/errors.ts';
import type { RaceTask } from './types.ts';

/** Each `## heading` names a task. What comes before the first is said to all of them. */
function sections(lines: string[]): RaceTask[] {
  const parts: { name: string; lines: string[] }[] = [{ name: '', lines: [] }];
  let fence: string | undefined;
  for (const line of lines) {
    const marks = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (marks) fence = fence === undefined ? marks : marks.startsWith(fence) ? undefined : fence;
    const name = fence === undefined ? /^ {0,3}##\s+(\S.*)/s.exec(line)?.[1]?.trim() : undefined;
    if (name) parts.push({ name, lines: [] });
    else parts.at(-1)?.lines.push(line);
  }
  const [common, ...tasks] = parts.map(({ name, lines }) => ({ name, text: lines.join('\n').trim() }));
  return tasks.map(({ name, text }) => ({ name, prompt: [common?.text, name, text].filter(Boolean).join('\n\n') }));
}

/** Markdown with a `## heading` for each task, or else one task a line. */
export function parseTasks(text: string, file: string): RaceTask[] {
  const lines = text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  const invalid = (why: string, hint: string): SandboxError =>
    new SandboxError('INVALID_TASKS', `${file} ${why}.`, hint);
  if (text.includes('\0')) throw invalid('is not UTF-8 text', 'Save it as UTF-8.');
  const hint = 'Write one task a line, or start each with a `## heading`.';
  if (/\.(?:json|jsonl|ya?ml|toml|csv)$/i.test(file)) throw invalid('is not plain text or Markdown', hint);
  const headed = sections(lines);
  if (headed.length > 0) return headed;
  const prompts = lines.map((line) => line.trim()).filter((line) => line && !/^#(?!\d)|^[-*]\s+\[x\]/i.test(line));
  if (prompts.length === 0) throw invalid('holds no task', hint);
  return prompts.map((line) => ({ prompt: line.replace(/^(?:[-*]|\d+\.)\s+(?:\[ \]\s+)?/, '') }));
}
