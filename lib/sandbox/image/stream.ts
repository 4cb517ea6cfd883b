import { stripVTControlCharacters } from 'node:util';
import { execa } from 'execa';
import { engineEnv } from '../backends/engine-cli.ts';
import type { Engine } from '../backends/types.ts';
import type { Operation } from '../progress.ts';
import { printable, shellLine } from '../shared/text.ts';
import { trace } from '../shared/trace.ts';

export interface StreamOptions extends Operation {
  input?: string;
  env?: Record<string, string>;
  secrets?: string[];
}

const TAIL_LINES = 25;
const MAX_LINE_CHARACTERS = 500;
/** How `notice` in `functions.sh` marks its lines. */
const NOTICE = 'agent-infra notice: ';

/** Runs a slow engine command and reports each line that it prints. Gives the end of its log if it fails. */
export async function streamEngine(
  engine: Engine,
  args: string[],
  options: StreamOptions,
): Promise<string | undefined> {
  const { input = '', env, secrets = [], signal, onProgress } = options;
  signal?.throwIfAborted();
  trace(`$ ${shellLine([engine.binary, ...args])}`);
  const child = execa(engine.binary, args, {
    env: { ...engineEnv(engine), ...env },
    extendEnv: false,
    input,
    all: true,
    buffer: false,
    reject: false,
    cancelSignal: signal,
    forceKillAfterDelay: 500,
  });
  const tail: string[] = [];
  for await (const raw of child.iterable({ from: 'all' })) {
    // A progress bar redraws itself after a carriage return; its last state is the line.
    const shown = stripVTControlCharacters(raw).trimEnd().split('\r').at(-1) ?? '';
    const blanked = secrets.reduce((text, secret) => text.replaceAll(secret, '***'), shown);
    const line = printable(blanked.slice(0, MAX_LINE_CHARACTERS), { multiline: true });
    if (line.startsWith(NOTICE)) onProgress?.({ type: 'notice', message: line.slice(NOTICE.length) });
    else if (line) {
      onProgress?.({ type: 'log', message: line });
      if (tail.push(line) > TAIL_LINES) tail.shift();
    }
  }
  const { failed, exitCode, signal: killedBy, code } = await child;
  signal?.throwIfAborted();
  return failed ? tail.join('\n') || `It printed nothing and ended with ${exitCode ?? killedBy ?? code}.` : undefined;
}
