// The "host" here is a network namespace of the test's own, so no engine touches the machine's network.
import { once } from 'node:events';
import { existsSync, readFileSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eachEngine, endProcess, until, useWorld } from '../../support/index.ts';
import { driverFor, planIn } from '../backends/driver.ts';

const OUTSIDE = '203.0.113.1';
const HOST = `
const serve = (at) => new Promise((up) => require('net').createServer((client) => client.end('hello')).listen(at, up));
Promise.all([{ host: '${OUTSIDE}', port: 5432 }, { host: '127.0.0.1', port: 6000 }, '\\0desktop'].map(serve)).then(console.log);`;
const PROBE = `
const net = require('net');
const ask = (at) => new Promise((done) => net.connect(at).on('data', (data) => done(String(data))).on('error', () => done('no')));
const targets = [{ host: '${OUTSIDE}', port: 5432 }, ...['127.0.0.1', '10.0.2.2'].map((host) => ({ host, port: 6000 })), { path: '\\0desktop' }];
net.createServer().listen(3000, async () => {
  const answers = await Promise.all(targets.map(ask));
  require('fs').writeFileSync('/workspace/' + process.env.NAME, answers.join(' '));
});`;
const SYSTEM = ['bin', 'lib', 'lib64'].filter((name) => existsSync(`/${name}`));

describe.runIf(process.getuid() === 0)('as root', () => {
  eachEngine(
    'a plan with a network',
    (engine) => {
      const world = useWorld(engine);
      const driver = driverFor(world);
      const workspace = world.mkdir(join(world.root, 'workspace'));
      const image = engine.backend === 'bubblewrap' ? undefined : 'localhost/ai-test-empty:1';
      const plans = [];
      let daemon: number | undefined;
      let enter: string;

      async function answers(name, network) {
        const mount = (source, target, readOnly = true) => ({ source, target, readOnly, ours: false });
        const plan = planIn(world, {
          image,
          network,
          folder: world.mkdir(join(world.root, name)),
          mounts: [mount(workspace, '/workspace', false), mount(process.execPath, '/node'), mount('/usr', '/usr')],
          env: { NAME: name },
          command: ['/node', '-e', PROBE],
        });
        plan.name += `-${name}`;
        plans.push(plan);
        await driver.call('start', plan, {});
        return until(() => readFileSync(join(workspace, name), 'utf8'));
      }

      beforeAll(async () => {
        // With no route out of the namespace, a packet for any other address is refused at once.
        const setUp = `ip link set lo up && ip address add ${OUTSIDE}/32 dev lo && exec "$@"`;
        const host = world.spawn('unshare', ['--net', 'sh', '-c', setUp, 'sh', process.execPath, '-e', HOST]);
        await once(host.stdout, 'data');
        enter = `--net=/proc/${host.pid}/ns/net`;
        driver.node = world.write(join(world.bin, 'node-there'), `#!/bin/sh\nexec nsenter ${enter} node "$@"\n`, 0o755);
        if (engine.backend === 'docker') {
          const at = (name) => join(world.root, name);
          world.env.DOCKER_HOST = `unix://${at('sock')}`;
          const paths = [`--data-root=${at('data')}`, `--exec-root=${at('exec')}`, `--pidfile=${at('pid')}`];
          const settings = [`--host=${world.env.DOCKER_HOST}`, `--config-file=${world.write(at('daemon.json'), '{}')}`];
          const dockerd = world.spawn('nsenter', [enter, 'dockerd', ...settings, ...paths, '--iptables=false']);
          dockerd.stderr.resume();
          daemon = dockerd.pid;
          await until(() => world.ok('docker', ['version']), { timeoutMs: 120_000, intervalMs: 300 });
        }
        if (!image) return;
        const root = world.mkdir(join(world.root, 'image'));
        for (const name of SYSTEM) symlinkSync(readlinkSync(`/${name}`), join(root, name));
        await world.ok('sh', ['-c', `tar -C ${root} -c . | ${engine.backend} import - ${image}`]);
      });

      afterAll(async () => {
        for (const plan of plans) await driver.call('remove', plan);
        if (image) await world.run(engine.backend, ['rmi', image]);
        if (daemon) await endProcess(daemon, 'SIGTERM');
        // The daemon leaves its namespace mounted.
        if (daemon) await world.run('umount', [join(world.root, 'exec/netns/default')]);
      });

      test("reaches other machines with no proxy, but not the host's loopback or abstract sockets", async () => {
        expect(await answers('one', true)).toBe('hello no no no');
        // It listens on the same port as the first, which still runs.
        expect(await answers('two', true)).toBe('hello no no no');
        expect(await answers('without', false)).toBe('no no no no');
      });

      test.runIf(!image)('takes its slirp4netns with it when it stops', async () => {
        const helpers = async () => {
          const namespace = readlinkSync(enter.replace('--net=', '')).replace(/\D/g, '');
          const lines = (await world.ok('ps', ['-A', '-o', 'netns=,comm='])).split('\n');
          return lines.filter((line) => line.includes(namespace) && line.includes('slirp4netns')).length;
        };
        expect(await helpers()).toBe(2);
        await driver.call('stop', plans[0]);
        await until(async () => (await helpers()) === 1);
      });
    },
    ['docker', 'podman', 'bubblewrap'],
  );
});
