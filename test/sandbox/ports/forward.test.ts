import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PROXY_PORT } from '../../../lib/sandbox/network/defaults.ts';
import { candidatePorts } from '../../../lib/sandbox/ports/forwards.ts';
import { type Box, createBox, eachEngine, until, useWorld } from '../../support/index.ts';

test('host ports are stable, and in range', () => {
  const property = fc.property(fc.string(), fc.integer({ min: 1, max: 65535 }), (name, port) => {
    const ports = candidatePorts(name, port, 20);
    expect(ports.slice(0, 5)).toEqual(candidatePorts(name, port, 5));
    expect(ports.every((each) => each >= 20_000 && each < 32_000)).toBe(true);
    expect(new Set(ports).size).toBeGreaterThan(15);
  });
  fc.assert(property, { seed: 1 });
});

/** Answers, once the client has finished sending, with the branch's name and then what was sent. */
const SERVER = `require('net').createServer({ allowHalfOpen: true }, (client) => {
  const chunks = [];
  client.on('data', (chunk) => chunks.push(chunk)).on('end', () => client.end(process.env.AGENT_INFRA_BRANCH + Buffer.concat(chunks)));
}).listen(3000, 'localhost')`;

const ask = async (port: number, text = '') => String(await buffer(connect({ port, host: '127.0.0.1' }).end(text)));

eachEngine(
  'forwarded ports',
  (engine) => {
    const world = useWorld(engine, { workspace: { ports: [3000] } });
    const serve = (box: Box) => box.exec(['sh', '-c', 'node -e "$0" >/dev/null 2>&1 &', SERVER]);
    const forwards = async (box: Box, ...args: string[]) =>
      JSON.parse((await box.ai('port', ...args, '--json')).stdout);

    test('give each sandbox its own port 3000, at an address that lasts', async () => {
      const repo = await world.repo();
      const [one, two] = await Promise.all([createBox(world, repo, 'one'), createBox(world, repo, 'two')]);
      await Promise.all([serve(one), serve(two)]);
      const [[first], [second]] = [await forwards(one), await forwards(two)];
      await until(async () => (await ask(first.hostPort)) === 'one' && (await ask(second.hostPort)) === 'two');
      const text = randomBytes(2_000_000).toString('hex');
      expect((await ask(first.hostPort, text)) === `one${text}`).toBe(true);
      expect((await world.ai(['sandbox', 'ls'])).stdout).toContain(first.url);

      const other = createServer().listen(0, '127.0.0.1');
      await once(other, 'listening');
      const chosen = String((other.address() as AddressInfo).port);
      expect((await forwards(two, '3000', '--host-port', chosen)).error.code).toBe('PORT_IN_USE');
      expect(await ask(second.hostPort)).toBe('two');
      await new Promise((resolve) => other.close(resolve));
      await forwards(two, '3000', '--host-port', chosen);
      expect(await ask(Number(chosen))).toBe('two');
      await expect(ask(second.hostPort)).rejects.toThrow('ECONNREFUSED');
      expect((await forwards(two, String(PROXY_PORT))).error.code).toBe('PORT_RESERVED');

      const both = await forwards(one, '8080');
      await one.ai('stop');
      await expect(ask(first.hostPort)).rejects.toThrow('ECONNREFUSED');
      expect(await forwards(one)).toEqual(both);
      expect(await forwards(one, '8080', '--remove')).toEqual([first]);
    });

    test('`open` names the running container, or refuses where there is none', async () => {
      const box = await createBox(world, await world.repo(), 'edit');
      world.write(`${world.bin}/cursor`, '#!/bin/sh\necho "$@"\n', 0o755);
      expect((await box.ai('open', '--host', '--editor', 'cursor')).stdout).toBe(`${box.worktree}\n`);
      const { stdout, stderr } = await box.ai('open', '--editor', 'cursor');
      if (engine.backend === 'bubblewrap') return expect(stderr).toContain('CANNOT_ATTACH');
      const [, hex] = /^--folder-uri vscode-remote:\/\/attached-container\+(\w+)\/workspace$/m.exec(stdout) ?? [];
      const { containerName } = JSON.parse(Buffer.from(hex, 'hex').toString());
      expect(
        await world.ok('docker', ['exec', containerName, 'git', '-C', '/workspace', 'branch', '--show-current']),
      ).toBe('edit');
    });
  },
  ['bubblewrap', 'docker'],
);
