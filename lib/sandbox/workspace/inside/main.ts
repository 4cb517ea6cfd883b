// Runs inside a sandbox, in the worktree. A verb reads JSON on stdin and answers with JSON on stdout.
import { json } from 'node:stream/consumers';
import { place } from './place.ts';
import { begin, prepare, save } from './result.ts';

const VERBS = { begin, save, place, prepare };

export type Verbs = typeof VERBS;

json(process.stdin)
  .then(async (input) => {
    const answer = await VERBS[process.argv[2] as keyof Verbs](input as never);
    process.stdout.write(JSON.stringify(answer ?? null));
  })
  .catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
