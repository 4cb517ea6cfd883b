import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { records } from '../../../lib/sandbox/shared/text.ts';
import { makeCertificate } from '../certificate.ts';
import { install } from '../engines/install.ts';
import { cacheFolder, checkout, machine } from '../machine.ts';
import { Api } from './api.ts';
import type { Order } from './node-main.ts';
import { filesOf, type Settings } from './settings.ts';

export interface Cluster extends Settings {
  api: Api;
  /** The API server's URL, on loopback. */
  server: string;
  /** Every request that the user has made. */
  requests(): { verb: string; uri: string }[];
  /** Kills the API server. Pods go on. */
  stopApi(): Promise<void>;
  startApi(): Promise<void>;
  pauseScheduler(): Promise<void>;
  resumeScheduler(): Promise<void>;
  /** Ends every process of the cluster, and deletes all that it wrote. */
  stop(): Promise<void>;
}

const here = (name: string): string => join(import.meta.dirname, name);
const portOf = (listener: Server): number => (listener.address() as AddressInfo).port;

async function listen(): Promise<Server> {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  return listener.unref();
}

/** Installs the cluster's programs, once for the machine, and gives their folder. */
async function installCluster(): Promise<string> {
  await install({
    ...{ containerd: 'containerd', runc: 'runc', catatonit: 'catatonit', ip: 'iproute2', iptables: 'iptables' },
    ...{ curl: 'curl', 'ssh-keygen': 'openssh-client', '../lib/cni/ptp': 'containernetworking-plugins' },
  });
  const prefix = join(cacheFolder, 'kubernetes-1.34');
  await execa('sh', [here('install.sh'), prefix], { env: { NODE: process.execPath } });
  return prefix;
}

/** Starts a real cluster of one node, in namespaces of its own. Needs root. */
export async function startCluster(): Promise<Cluster> {
  const prefix = await installCluster();
  const folder = mkdtempSync('/tmp/ai-cluster-');
  const [apiListener, registryListener] = await Promise.all([listen(), listen()]);
  const tokens = { admin: randomUUID(), user: randomUUID() };
  const settings: Settings = { folder, prefix, registryPort: portOf(registryListener), tokens };
  const port = portOf(apiListener);
  makeCertificate(folder);
  mkdirSync(join(folder, 'cni'));
  for (const name of ['ptp', 'host-local', 'loopback']) symlinkSync(`/usr/lib/cni/${name}`, join(folder, 'cni', name));
  for (const [name, content] of Object.entries({ ...filesOf(settings), 'settings.json': JSON.stringify(settings) })) {
    writeFileSync(join(folder, name), content, { mode: 0o700 });
  }

  const loader = pathToFileURL(join(checkout, 'node_modules/tsx/dist/loader.mjs')).href;
  const main = ['catatonit', '--', process.execPath, '--import', loader, here('node-main.ts')];
  const node = spawn('sh', [here('enter.sh'), folder, ...main], {
    env: { PATH: `${prefix}/bin:${machine().env.PATH}`, HOME: folder },
    // In a group of its own, Ctrl-C reaches it only as the end of this process, and it still cleans up.
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  let words = '';
  node.stderr?.on('data', (chunk) => {
    words = `${words}${chunk}`.slice(-6000);
  });
  const ended = once(node, 'exit');
  const answer = async (): Promise<void> => {
    const [message] = await Promise.race([once(node, 'message'), ended]);
    if (message !== 'done') throw new Error(`The test cluster ended:\n${words}`);
  };
  const order = (name: Order, listener?: Server): Promise<void> => {
    node.send(name, listener, () => listener?.close());
    return answer();
  };
  await answer();
  await order('serveApi', apiListener);
  await order('serveRegistry', registryListener);
  await order('boot');
  return {
    ...settings,
    api: new Api(settings, port),
    server: `https://127.0.0.1:${port}`,
    requests: () =>
      records(readFileSync(join(folder, 'audit.log'), 'utf8')).map((line) => {
        const { verb, requestURI } = JSON.parse(line);
        return { verb, uri: requestURI };
      }),
    stopApi: () => order('stopApi'),
    startApi: () => order('startApi'),
    pauseScheduler: () => order('pauseScheduler'),
    resumeScheduler: () => order('resumeScheduler'),
    async stop() {
      if (node.connected) node.disconnect();
      await ended;
    },
  };
}
