import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable, Writable } from 'node:stream';
import { run } from '../../lib/sandbox/shared/run.ts';
import { readyBox, timed } from '../measure.ts';
import type { Scenario } from '../types.ts';

const MEBIBYTES = 256;
const BYTES = MEBIBYTES * 2 ** 20;
const CHUNKS = new Array(MEBIBYTES).fill(Buffer.alloc(2 ** 20));

export default {
  title: `Download ${MEBIBYTES} MiB through the proxy; by hand, through the stdout of \`exec\``,
  columns: ['ai CLI', 'by hand'],
  async prepare(field, column) {
    if (column === 'by hand') {
      await readyBox(field, column);
      const id = await field.client('ps', '--latest', '--quiet');
      const args = ['exec', id, 'dd', 'if=/dev/zero', 'bs=1M', `count=${MEBIBYTES}`];
      const discard = (): Writable => new Writable({ write: (_chunk, _encoding, done) => done() });
      return () => timed(() => run(field.engine.backend, args, { env: field.world.env, output: discard() }));
    }
    const server = createServer((_req, res) =>
      Readable.from(CHUNKS).pipe(res.writeHead(200, { 'content-length': BYTES })),
    );
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    const target = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    field.world.configure({ network: { allow: [target] } });
    const box = await readyBox(field, column);
    // A tunnel, as for HTTPS. curl fails if the body is short.
    return () => timed(() => box.exec(['curl', '-fsS', '--proxytunnel', '--noproxy', '', '-o', '/dev/null', target]));
  },
  targets: [
    { title: 'proxy / `docker exec`', value: (m) => m('docker', 'ai CLI') / m('docker', 'by hand'), atMost: 2 },
  ],
} satisfies Scenario;
