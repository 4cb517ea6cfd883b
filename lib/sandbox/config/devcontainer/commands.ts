import { shellQuote } from '../../shared/text.ts';
import type { Reading } from './reading.ts';
import type { Shape } from './shape.ts';
import type { Template } from './types.ts';
import { referencesOf, render } from './variables.ts';

const POST_START_LOG = '~/post-start.log';

/** One word for `sh`. A host's variable goes through `[env]`, so that it needs trust and its value is not stored. */
function wordOf(reading: Reading, template: Template): string {
  const pieces = template.map((part) => {
    if (typeof part === 'string') return shellQuote(part);
    const name = part.from === 'host' ? `LOCAL_ENV_${part.name}` : part.name;
    if (part.from === 'host') reading.env.set(name, { from_host: part.name });
    return `"$(printenv ${name} || printf %s ${shellQuote(part.fallback)})"`;
  });
  return pieces.join('') || "''";
}

/** Text is for a shell, a list is one program's words, and an object's commands run side by side. */
function scriptOf(reading: Reading, command: Shape['onCreateCommand']): string {
  if (!command) return '';
  if (Array.isArray(command)) return command.map((word) => wordOf(reading, reading.template(word))).join(' ');
  if (typeof command === 'string') {
    const template = reading.template(command);
    // Our commands run under `sh -e`, and the specification's go on after a failure.
    const isPlain = referencesOf(template).length === 0 && !/[;\n]/.test(command);
    return isPlain ? render(template).trim() : `sh -c ${wordOf(reading, template)}`;
  }
  const scripts = Object.values(command)
    .map((each) => scriptOf(reading, each))
    .filter(Boolean);
  if (scripts.length <= 1) return scripts.join('');
  return [
    ...scripts.map((script, at) => `sh -c ${shellQuote(script)} & job${at}=$!`),
    'failed=0',
    ...scripts.map((_, at) => `wait $job${at} || failed=$?`),
    'exit $failed',
  ].join('\n');
}

/** A cached setup gets nothing of `[env]`, so the file's own values go in the command, and with it in the cache's key. */
function withValues({ env }: Reading, script: string): string {
  const values = [...env].flatMap(([name, value]) => (typeof value === 'string' ? `${name}=${shellQuote(value)}` : []));
  return values.length > 0 ? `${values.join(' ')} sh -c ${shellQuote(script)}` : script;
}

/** The specification lets a tool cache the first two commands, and no later one. */
export function readCommands(reading: Reading, shape: Shape): { setup?: string[]; after_setup: string[] } {
  const before = reading.env.size;
  const early = [shape.onCreateCommand, shape.updateContentCommand]
    .map((each) => scriptOf(reading, each))
    .filter(Boolean);
  const needsHost = reading.env.size > before;
  const onStart = scriptOf(reading, shape.postStartCommand);
  // It often starts a server and never ends, so nothing waits for it.
  const postStart = onStart && `setsid sh -c ${shellQuote(onStart)} </dev/null >${POST_START_LOG} 2>&1 &`;
  if (postStart) reading.result.postStart = postStart;
  const late = [scriptOf(reading, shape.postCreateCommand), postStart].filter(Boolean);
  if (needsHost) return { setup: [], after_setup: [...early, ...late] };
  return {
    setup: early.length > 0 ? early.map((script) => withValues(reading, script)) : undefined,
    after_setup: late,
  };
}
