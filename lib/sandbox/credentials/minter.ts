import { codeOf, SandboxError } from '../shared/errors.ts';
import { homeOf, withoutSandboxPaths } from '../shared/host-paths.ts';
import { run } from '../shared/run.ts';
import type { Variables } from './apis/api.ts';

/** Clouds' CLIs may hand out a token from their own cache with only a few minutes left. */
const FRESH_MS = 3 * 60_000;
/** A sandbox that keeps failing must not make a password manager ask again and again. */
const PAUSE_MS = 5000;
/** Long enough for a person to unlock one. */
const TIMEOUT_MS = 60_000;

export interface Minter {
  /** What a command on the host prints, from memory while that is fresh. `label` names it in errors. */
  mint(argv: string[], label: string, env: Variables): Promise<string>;
  /** Says that the provider refused what was minted. */
  refused(): void;
}

interface Entry {
  value: Promise<string>;
  until: number;
}

/** Errors reach the sandbox, so they say nothing of what the command is or printed. */
async function runMinter(argv: string[], label: string, env: Variables): Promise<string> {
  const fail = (what: string): SandboxError =>
    new SandboxError('KEY_COMMAND_FAILED', `On the host, ${label} ${what}.`, 'Run it there to see what is wrong.');
  // Never in the worktree, whose files the agent writes.
  const options = { env: withoutSandboxPaths(env), cwd: homeOf(env), timeoutMs: TIMEOUT_MS, allowFailure: true };
  const quiet = ['-c', 'exec "$@" 2>/dev/null', 'sh', ...argv];
  const { exitCode, stdout } = await run('/bin/sh', quiet, options).catch((error) => {
    throw fail(codeOf(error) === 'COMMAND_TIMEOUT' ? `gave no answer in ${TIMEOUT_MS / 1000} s` : 'could not be run');
  });
  if (exitCode !== 0) throw fail(exitCode === 127 ? 'was not found' : `exited with code ${exitCode}`);
  if (!stdout.trim()) throw fail('printed nothing');
  return stdout.trim();
}

/** Runs the commands that give one provider's keys, once for any number of calls at a time. */
export function makeMinter(): Minter {
  const entries = new Map<string, Entry>();
  let lastRefusal = 0;
  return {
    mint(argv, label, env) {
      const id = argv.join('\0');
      const known = entries.get(id);
      if (known && Date.now() < known.until) return known.value;
      const entry = { value: runMinter(argv, label, env), until: Number.POSITIVE_INFINITY };
      const keepFor = (ms: number) => (): void => {
        entry.until = Date.now() + ms;
      };
      entry.value.then(keepFor(FRESH_MS), keepFor(PAUSE_MS));
      entries.set(id, entry);
      return entry.value;
    },
    refused() {
      if (Date.now() - lastRefusal < PAUSE_MS) return;
      lastRefusal = Date.now();
      entries.clear();
    },
  };
}
