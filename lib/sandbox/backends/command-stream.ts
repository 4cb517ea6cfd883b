import { spawn } from 'node:child_process';
import { Duplex } from 'node:stream';
import { printable, shellLine } from '../shared/text.ts';
import { trace } from '../shared/trace.ts';
import { type EngineClient, engineEnv } from './engine-cli.ts';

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
