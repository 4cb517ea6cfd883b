import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { dataFolder, isRoot, machine, runFolder, type TestEngine } from '../machine.ts';
import { endProcess } from '../processes.ts';
import { until } from '../until.ts';
import { client, removeContainers, type StartedEngine, succeeds } from './client.ts';

/** A daemon started with `--bridge=none` would delete the bridge of one that is already there. */
export function startsOwnDocker(): boolean {
  return isRoot && !existsSync('/sys/class/net/docker0');
}

async function existingDocker(): Promise<StartedEngine> {
  const { stdout } = await execa('docker', ['context', 'inspect', '--format', '{{.Endpoints.docker.Host}}']);
  const engine: TestEngine = { name: 'docker', backend: 'docker', env: { DOCKER_HOST: stdout } };
  await client(engine, ['version']);
  return { engine };
}

export async function startDocker(): Promise<StartedEngine> {
  if (!startsOwnDocker()) return existingDocker();
  const run = join(runFolder, 'docker');
  const host = `unix://${run}/sock`;
  const engine: TestEngine = { name: 'docker', backend: 'docker', env: { DOCKER_HOST: host }, own: true };
  const answers = (): Promise<boolean> => succeeds(client(engine, ['version']));

  if (!(await answers())) {
    mkdirSync(run, { recursive: true });
    writeFileSync(join(run, 'daemon.json'), '{}');
    const log = openSync(join(run, 'log'), 'w');
    const paths = [`--data-root=${dataFolder}/docker`, `--exec-root=${run}/exec`, `--pidfile=${run}/pid`];
    const noNetwork = ['--bridge=none', '--iptables=false', '--ip-forward=false', '--ip-masq=false'];
    const daemon = spawn('dockerd', [`--host=${host}`, `--config-file=${run}/daemon.json`, ...paths, ...noNetwork], {
      env: machine().env,
      detached: true,
      stdio: ['ignore', log, log],
    });
    daemon.unref();
    await until(async () => daemon.exitCode !== null || (await answers()), { timeoutMs: 120_000, intervalMs: 200 });
    if (daemon.exitCode !== null) throw new Error(`dockerd ended:\n${readFileSync(join(run, 'log'), 'utf8')}`);
  }
  // Read at the end, since a test may have killed and restarted the daemon.
  const pid = (): number => Number(readFileSync(join(run, 'pid'), 'utf8'));
  return { engine, stop: () => removeContainers(engine).finally(() => endProcess(pid(), 'SIGTERM')) };
}
