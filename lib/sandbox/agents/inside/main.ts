// The helper that the host runs inside a sandbox. Each verb reads JSON on stdin and answers with JSON on stdout.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import type { RunRequest } from '../run-log.ts';
import { applySeed, type Seed } from '../seed/apply.ts';
import { follow } from './follow.ts';
import { currentRun, supervise } from './supervise.ts';

async function seed(seeds: [string, Seed][]): Promise<string[]> {
  const problems: string[] = [];
  for (const [folder, one] of seeds) {
    problems.push(...(await applySeed(folder, one).catch((error) => [`${folder}: ${error.message}`])));
  }
  return problems;
}

/** Starts a supervisor in a session of its own, which the end of this command does not reach. */
async function start(request: RunRequest): Promise<boolean> {
  if (currentRun()) return false;
  const child = fork(__filename, ['supervise', request.id], { detached: true, stdio: 'ignore' });
  child.send(request);
  const failed = once(child, 'exit').then(() => Promise.reject(new Error('The run could not be recorded.')));
  await Promise.race([once(child, 'message'), failed]);
  return true;
}

async function main(verb: string | undefined): Promise<unknown> {
  if (verb === 'supervise') {
    const [request] = await once(process, 'message');
    return supervise(request, () => process.send?.('started', () => {}));
  }
  if (verb === 'follow') return follow();
  const input = await json(process.stdin);
  if (verb === 'seed') return seed(input as [string, Seed][]);
  if (verb === 'start') return start(input as RunRequest);
  const run = currentRun();
  if (run && verb === 'stop') process.kill(run.pid);
  return run !== undefined;
}

main(process.argv[2]).then(
  (answer) => process.stdout.write(JSON.stringify(answer ?? null), () => process.exit(0)),
  (error) => process.stderr.write(`${error.message}\n`, () => process.exit(1)),
);
