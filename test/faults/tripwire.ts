import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram } from '../support/environment.ts';
import { isAlive, until, type World } from '../support/index.ts';

/**
 * Puts wrappers for git and the engine first on a world's PATH. They count the calls that the CLI and the broker make,
 * and hold the chosen one just before it runs, so that a test can kill something at that step.
 */
export class Tripwire {
  readonly #folder: string;

  constructor(private readonly world: World) {
    this.#folder = join(world.root, 'tripwire');
    const backend = world.engine?.backend;
    for (const name of ['git', backend === 'bubblewrap' ? 'bwrap' : (backend as string)]) {
      const script = `#!/bin/sh
T=${this.#folder}
if [ -f $T/at ] && read -r at only < $T/at && [ "\${only:-${name}}" = ${name} ]; then
  set -C; n=1
  while [ -f $T/at ] && ! true 2>/dev/null > $T/$n; do n=$((n + 1)); done
  if [ $n = $at ]; then
    echo $$ > $T/held
    while [ -f $T/at ]; do sleep 0.01; done
  fi
fi
exec ${findProgram(name)} "$@"
`;
      world.write(join(world.bin, name), script, 0o755);
    }
  }

  /**
   * Runs `ai sandbox` with `args`, and calls `strike` while call number `at` is held. Gives `undefined` where the command
   * has fewer calls. With `only`, just that program's calls count.
   */
  async run(args: string[], at: number, strike: (cliPid: number) => unknown, only = '') {
    const [armed, held] = [join(this.#folder, 'at'), join(this.#folder, 'held')];
    rmSync(this.#folder, { recursive: true, force: true });
    this.world.write(armed, `${at} ${only}\n`);
    const cli = this.world.spawnAi(['sandbox', ...args]);
    cli.stdin.end();
    let stderr = '';
    cli.stdout.resume();
    cli.stderr.on('data', (chunk) => {
      stderr += chunk;
    });
    const closed = new Promise((resolve) => cli.on('close', resolve));
    const heldPid = () => (existsSync(held) ? Number(readFileSync(held, 'utf8')) : 0);
    await until(() => heldPid() || cli.exitCode !== null, { intervalMs: 5, timeoutMs: 170_000 });
    const pid = heldPid();
    if (pid) await strike(cli.pid as number);
    rmSync(armed);
    await closed;
    if (!pid) return undefined;
    // A call outlives a killed caller. bubblewrap's own lasts as long as the sandbox does.
    await until(() => !isAlive(pid) || readFileSync(`/proc/${pid}/comm`, 'utf8') === 'bwrap\n');
    return { exitCode: cli.exitCode, stderr };
  }
}
