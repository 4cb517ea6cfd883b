// `npm run try -- docker`: starts engines and prints, for each, a command that opens a shell in a world of its own.
import { shellLine } from '../../lib/sandbox/shared/text.ts';
import { machine } from './machine.ts';
import { startMachine } from './start.ts';
import { makeWorld } from './world.ts';

const stop = await startMachine(process.argv.slice(2).join(',') || undefined);
const worlds = machine().engines.map((engine) => makeWorld(engine));
for (const world of worlds) {
  const user = world.engine?.user;
  const become = user ? ['setpriv', `--reuid=${user.uid}`, `--regid=${user.gid}`, '--clear-groups'] : [];
  const variables = Object.entries({ ...world.env, TERM: 'xterm-256color' }).map((pair) => pair.join('='));
  const line = shellLine([...become, 'env', '-i', ...variables]);
  const repo = await world.repo();
  const script = world.write(`${world.root}/run`, `#!/bin/sh\nexec ${line} "$@"\n`, 0o755);
  console.log(`# ${world.engine?.name}\ncd ${repo} && ${line} bash --norc\n# or: ${script} ai sandbox ls\n`);
}
console.log(`Ctrl-C or \`kill ${process.pid}\` removes these worlds and stops the engines.`);

const keepAlive = setInterval(() => {}, 60_000);
await new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
});
await Promise.all(worlds.map((world) => world.cleanup())).finally(stop);
clearInterval(keepAlive);
