import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gatewayUrl } from '../../lib/sandbox/credentials/providers.ts';
import { readyBox } from '../measure.ts';
import type { Scenario } from '../types.ts';

/** Prints the median time to the first byte of the body, over calls on one connection, as agents make them. */
const CLIENT = `
const body = Buffer.alloc(100_000, 'x');
const call = () => new Promise((resolve, reject) => {
  const start = performance.now();
  require('http').request(process.argv[1] + '/v1/messages', { method: 'POST' }, (response) => {
    if (response.statusCode !== 200) reject(new Error('status ' + response.statusCode));
    response.once('data', () => {
      const time = performance.now() - start;
      response.on('end', () => resolve(time));
    });
  }).on('error', reject).end(body);
});
(async () => {
  const times = [];
  while (times.length < 51) times.push(await call());
  console.log(times.sort((a, b) => a - b)[25]);
})();`;

export default {
  title: 'First byte of a 100 kB model call through the gateway; by hand, from the host with no gateway',
  columns: ['ai CLI', 'by hand'],
  async prepare(field, column) {
    const server = createServer((req, res) =>
      req.resume().on('end', () => {
        res.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: {}\n\n');
        setTimeout(() => res.end(), 1);
      }),
    );
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const base_url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    if (column === 'by hand') return async () => Number(await field.run('node', '-e', CLIENT, base_url));
    field.world.env.ANTHROPIC_API_KEY = 'made-up-key-for-the-benchmark';
    field.world.configure({
      tools: ['caller'],
      agents: { caller: { command: 'node', providers: ['anthropic'] } },
      credentials: { anthropic: { base_url } },
    });
    const { branch } = await readyBox(field, column);
    const argv = ['node', '-e', CLIENT, gatewayUrl('anthropic')];
    return async () => Number(await field.run('ai', 'sandbox', 'exec', branch, '--', ...argv));
  },
  targets: [{ title: 'added, in ms', value: (m) => m('docker', 'ai CLI') - m('docker', 'by hand'), atMost: 5 }],
} satisfies Scenario;
