// Runs the cluster, inside its namespaces. It ends with the process that started it, and everything ends with it.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { connect, type Server } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { execa } from 'execa';
import { until } from '../until.ts';
import { enforcePolicies, provideVolumes } from './add-ons.ts';
import { Api } from './api.ts';
import { commandsOf, type Settings } from './settings.ts';

const settings: Settings = JSON.parse(readFileSync('settings.json', 'utf8'));
const api = new Api(settings, 443);
const patience = { timeoutMs: 180_000, intervalMs: 100 };
const running = new Map<string, ChildProcess>();

function start(program: string): void {
  const log = openSync(`${program}.log`, 'a');
  const child = spawn(program, commandsOf(settings)[program] ?? [], { stdio: ['ignore', log, log] });
  child.on('exit', () => {
    if (child.killed) return;
    throw new Error(`${program} ended:\n${readFileSync(`${program}.log`, 'utf8').slice(-3000)}`);
  });
  running.set(program, child);
}

async function startApi(): Promise<void> {
  // It gives up on an etcd that takes twenty seconds to start.
  await until(async () => (await fetch('http://127.0.0.1:2379/health')).ok, patience);
  start('kube-apiserver');
  await until(() => api.text('/readyz'), patience);
}

async function stopApi(): Promise<void> {
  const server = running.get('kube-apiserver') as ChildProcess;
  server.kill('SIGKILL');
  await once(server, 'exit');
}

async function boot(): Promise<void> {
  for (const program of ['etcd', 'containerd', 'docker-registry']) start(program);
  const load = ['--namespace=k8s.io', 'images', 'import', join(settings.prefix, 'pause.tar')];
  await Promise.all([startApi(), until(() => execa('ctr', load), patience)]);
  for (const program of ['kubelet', 'kube-controller-manager', 'kube-scheduler']) start(program);
  enforcePolicies(api);
  await provideVolumes(api, settings.folder);
  await until(async () => (await api.text('/api/v1/nodes/node')).includes('KubeletReady'), patience);
}

/** The listener is on the machine's loopback, and the port in here. */
function relay(listener: Server, port: number): void {
  listener.on('connection', (outer) => {
    const inner = connect({ host: '127.0.0.1', port, noDelay: true });
    pipeline(outer.setNoDelay(), inner, outer, () => {});
  });
}

const ORDERS = {
  boot,
  startApi,
  stopApi,
  pauseScheduler: () => running.get('kube-scheduler')?.kill('SIGSTOP'),
  resumeScheduler: () => running.get('kube-scheduler')?.kill('SIGCONT'),
  serveApi: (listener: Server) => relay(listener, 443),
  serveRegistry: (listener: Server) => relay(listener, settings.registryPort),
};
export type Order = keyof typeof ORDERS;

process.on('disconnect', () => process.exit());
process.on('message', async (order: Order, listener) => {
  await ORDERS[order](listener as Server);
  process.send?.('done');
});
process.send?.('done');
