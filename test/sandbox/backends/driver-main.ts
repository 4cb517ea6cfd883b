// Makes one call on the backend that the environment leads to. As a program of its own it can run as the engine's
// user, and what it starts has to outlive it.
import { chooseEngine } from '../../../lib/sandbox/backends/choose.ts';
import { backendOf } from '../../../lib/sandbox/backends/index.ts';
import { resolveLimits } from '../../../lib/sandbox/backends/limits.ts';

async function main() {
  const [config, method, ...args] = JSON.parse(process.argv[2]);
  const engine = await chooseEngine(config);
  if (method === 'engine') return engine;
  if (method === 'limits') return resolveLimits(engine, args[0]);
  const result = await backendOf(engine)[method](engine, ...args);
  if (method !== 'dial') return result ?? null;
  process.stdin.pipe(result).pipe(process.stdout);
}

main().then(
  (value) => value !== undefined && console.log(JSON.stringify({ value })),
  ({ code, message, hint, stack }) =>
    console.log(JSON.stringify({ error: { code, message: hint ? message : stack, hint } })),
);
