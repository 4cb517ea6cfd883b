import { spawn } from 'node:child_process';
import { Duplex } from 'node:stream';
import { printable, shellLine } from '../shared/text.ts';
import { trace } from '../shared/trace.ts';
import { type EngineClient, engineEnv } from './engine-cli.ts';

const MAX_LINE = 4096;

/** Runs the engine's client, with its stdin and stdout as one stream. */
export function streamOf(engine: EngineClient, args: string[]): Duplex {
  trace(`$ ${shellLine([engine.binary, ...args])}`);
  const child = spawn(engine.binary, args, { env: engineEnv(engine), cwd: '/' });
  const stream = new Duplex({
    read: () => child.stdout.resume(),
    write: (chunk, _encoding, done) => child.stdin.write(chunk, () => done()),
    final: (done) => child.stdin.end(() => done()),
    destroy: (error, done) => {
      child.stdin.destroy();
      child.stdout.destroy();
      child.kill();
      done(error);
    },
  });
  child.stdout.on('data', (chunk) => stream.push(chunk) || child.stdout.pause());
  child.stderr.setEncoding('utf8').on('data', (text: string) => trace(printable(text.trimEnd(), { multiline: true })));
  // Like a socket whose peer has gone, the stream then ends and closes.
  child.stdin.on('error', () => {});
  child.on('error', (error) => stream.destroy(error));
  child.on('close', () => stream.push(null));
  return stream.on('end', () => stream.destroy());
}

/** The one line that a command is about to print. If none comes in time, it ends the stream and gives `undefined`. */
export async function nextLine(stream: Duplex, timeoutMs: number, signal?: AbortSignal): Promise<string | undefined> {
  const end = (): void => void stream.destroy();
  const timer = setTimeout(end, signal?.aborted ? 0 : timeoutMs);
  signal?.addEventListener('abort', end);
  const line = await new Promise<string | undefined>((resolve) => {
    let text = '';
    const read = (chunk: Buffer): void => {
      text += chunk;
      if (!text.includes('\n') && text.length < MAX_LINE) return;
      stream.off('data', read);
      resolve(text.trim());
    };
    if (stream.destroyed) resolve(undefined);
    for (const event of ['error', 'end', 'close']) stream.on(event, () => resolve(undefined));
    stream.on('data', read).resume();
  });
  clearTimeout(timer);
  signal?.removeEventListener('abort', end);
  if (line === undefined) signal?.throwIfAborted();
  return line;
}
