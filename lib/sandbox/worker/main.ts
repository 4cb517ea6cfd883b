import { printEnv } from './env.ts';
import { runLfsAgent } from './git-helpers/lfs.ts';
import { runRemoteHelper } from './git-helpers/remote.ts';
import { runSigner } from './git-helpers/sign.ts';
import { runRelay } from './relay.ts';
import { runWorker } from './worker.ts';

/** What `node worker.cjs <name> [args…]` can be inside a sandbox. */
const PROGRAMS: Record<string, (args: string[]) => Promise<void>> = {
  serve: runWorker,
  relay: runRelay,
  env: printEnv,
  'git-sign': runSigner,
  'git-remote': runRemoteHelper,
  'git-lfs': runLfsAgent,
};

const [name = '', ...args] = process.argv.slice(2);
(PROGRAMS[name]?.(args) ?? Promise.reject(new Error(`Unknown program "${name}".`))).catch((error) => {
  process.stderr.write(`agent-infra: ${error.message}${error.hint ? `\n${error.hint}` : ''}\n`);
  process.exit(1);
});
