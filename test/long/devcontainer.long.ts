// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the specification writes its variables so.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { checkout, createBox, oneEngine, until, useWorld } from '../support/index.ts';

const DEVCONTAINER = {
  build: {
    dockerfile: 'Dockerfile',
    context: '..',
    target: 'dev',
    args: { BASE: 'node:22-bookworm-slim', WORD: 'built' },
  },
  features: { './greeter': { greeting: 'hello' } },
  containerEnv: { PLACE: '${containerWorkspaceFolder}' },
  remoteEnv: { PATH: '${containerEnv:PATH}:/opt/tools' },
  runArgs: ['--privileged'],
  initializeCommand: 'touch ran-on-host',
  onCreateCommand: 'echo "created in $PLACE" >> ~/order',
  postCreateCommand: ['sh', '-c', 'echo finished >> ~/order'],
  postStartCommand: 'echo started >> ~/order; sleep 600',
};

const FILES = {
  'top.txt': 'from the top\n',
  '.devcontainer/devcontainer.json': JSON.stringify(DEVCONTAINER),
  '.devcontainer/Dockerfile':
    'ARG BASE=none\nFROM $BASE AS dev\nARG WORD\nCOPY top.txt /\nRUN echo $WORD > /word\nFROM dev\nRUN false\n',
  '.devcontainer/greeter/devcontainer-feature.json': JSON.stringify({
    ...{ id: 'greeter', version: '1.0.0', privileged: true },
    options: { greeting: { type: 'string', default: 'unset' } },
  }),
  '.devcontainer/greeter/install.sh':
    '#!/bin/sh\nmkdir /opt/tools\necho "echo $GREETING" > /opt/tools/greet\nchmod 755 /opt/tools/greet\n',
};

oneEngine(
  'devcontainer.json',
  (engine) => {
    const world = useWorld(engine);

    test('builds the Dockerfile and a Feature, sets the variables and runs the commands', async () => {
      const tool = join(checkout, 'bench/peers/node_modules/.bin/devcontainer');
      if (!existsSync(tool)) await execa('npm', ['ci', '--ignore-scripts'], { cwd: join(checkout, 'bench/peers') });
      // The tool asks its makers' server which Features are withdrawn. This proxy keeps that on the machine.
      const proxy = createServer((socket) => socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n'));
      await once(proxy.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void proxy.close());
      const url = `http://127.0.0.1:${proxy.address().port}`;
      const wrapper = `#!/bin/sh\nhttps_proxy=${url} HTTPS_PROXY=${url} no_proxy= NO_PROXY= exec '${tool}' "$@"\n`;
      world.write(join(world.bin, 'devcontainer'), wrapper, 0o755);

      const repo = await world.repo(FILES);
      expect((await world.ai(['sandbox', 'create', 'one'])).stderr).toContain('devcontainer.json reaches beyond');
      await world.ok('ai', ['sandbox', 'trust']);
      const box = await createBox(world, repo, 'one');
      expect(await box.sh('cat /word /top.txt; greet; echo $PLACE')).toBe('built\nfrom the top\nhello\n/workspace');
      expect(await box.sh('grep CapBnd /proc/self/status')).toMatch(/\t0+$/);
      expect(existsSync(join(repo, 'ran-on-host'))).toBe(false);

      const again = await box.ai('create');
      expect(again.stderr).toContain('runArgs, initializeCommand: they would weaken the isolation');
      expect(again.stderr).not.toMatch(/Building|have changed/);
      await box.ai('stop');
      await until(async () => (await box.sh('grep -c started ~/order')) === '2');
      expect(await box.sh('cat ~/order')).toBe('created in /workspace\nfinished\nstarted\nstarted');
    });
  },
  ['docker', 'podman'],
);
