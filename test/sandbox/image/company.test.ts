import { randomUUID } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { readTemplate } from '../../../lib/sandbox/package-files.ts';
import { eachEngine } from '../../support/index.ts';
import { companyProxy, privateCertificate, serve } from '../network/mocks.ts';
import { newStep, useImages } from './fixture.ts';

const TOKEN = `made-up-${randomUUID()}`;
const SECRETS = new RegExp(`${TOKEN}|ss%20word|docker-config-password`);

eachEngine(
  'builds behind a proxy with a login, a private CA and a private registry',
  (testEngine) => {
    const { world, client, ensure, messages, calls, inside } = useImages(testEngine);
    let origin: string;
    let base: string;

    beforeAll(async () => {
      const buildx = process.env.AGENT_INFRA_TEST_BUILDX;
      if (buildx) symlinkSync(buildx, join(world.mkdir(join(world.home, '.docker/cli-plugins')), 'docker-buildx'));
      base = (await ensure()).tag;
      const source = join(world.root, 'package');
      world.write(join(source, 'package.json'), '{"name":"@corp/cli","version":"1.0.0","bin":{"corp":"cli.js"}}');
      world.write(join(source, 'cli.js'), '#!/usr/bin/env node\nconsole.log("corp cli")', 0o755);
      await world.ok('tar', ['-czf', 'cli.tgz', 'package']);
      const tls = privateCertificate();
      const { port } = await serve((request, response) => {
        if (request.url === '/public') return response.end('public');
        if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
        if (request.url.endsWith('.tgz')) return response.end(readFileSync(join(world.root, 'cli.tgz')));
        const version = {
          name: '@corp/cli',
          version: '1.0.0',
          bin: { corp: 'cli.js' },
          dist: { tarball: `${origin}/cli.tgz` },
        };
        response.end(
          JSON.stringify({ name: '@corp/cli', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } }),
        );
      }, tls);
      // Only the proxy knows this name.
      origin = `https://npm.corp.test:${port}`;
      const { url } = await companyProxy();
      Object.assign(process.env, { https_proxy: url, no_proxy: 'none.test', NODE_EXTRA_CA_CERTS: tls.file });
      process.env.npm_config_registry = `${origin}/`;
      world.write(join(world.home, '.npmrc'), `${origin.slice('https:'.length)}/:_authToken=${TOKEN}\n`);
    });

    async function expectNoSecret(id) {
      const metadata = [await client('image', 'inspect', id), await client('history', '--no-trunc', id)];
      expect([...metadata, ...calls(), ...messages('log')].join('\n')).not.toMatch(SECRETS);
      // Whatever a step writes is newer than the base's mount points.
      const search = `find / -xdev -type f -newer /workspace -exec grep -lE '${SECRETS.source}' {} + || true`;
      expect(await client('run', '--rm', '--network=none', '--user=0', id, 'sh', '-c', search)).toBe('');
    }

    test('a step installs a private package, and no secret stays', async () => {
      const config = join(world.home, '.docker/config.json');
      world.write(config, '{"proxies":{"default":{"ftpProxy":"http://ann:docker-config-password@127.0.0.1:1"}}}');
      const step = newStep('npm install --global @corp/cli; echo "$https_proxy"; cat "$npm_config_userconfig"');
      const { id } = await ensure({ steps: [step] });
      expect(await inside(id, 'corp')).toBe('corp cli');
      await expectNoSecret(id);
    });

    test("the user's Dockerfile gets the settings, and is built again only when what it copies changes", async () => {
      const starter = readTemplate('Dockerfile').replace(/^FROM .*/m, `FROM ${base}`);
      const fetch = `RUN curl -fsS "$npm_config_registry"public >/fetched\nUSER 1000\n`;
      const dockerfile = world.write(join(world.root, 'my app/Dockerfile'), `${starter}COPY note /\n${fetch}`);
      const note = (text) => world.write(join(world.root, 'my app/note'), text);
      const image = { dockerfile };
      note(randomUUID());
      const first = await ensure({ image });
      await expectNoSecret(first.id);
      expect(await ensure({ image })).toEqual({ ...first, built: false });
      expect(calls()).toHaveLength(1);

      const text = randomUUID();
      note(text);
      const second = await ensure({ image: { ...image, layer: false } });
      expect(await inside(second.id, 'cat /note /fetched; echo "$SSL_CERT_FILE$https_proxy"')).toBe(`${text}public`);

      world.write(dockerfile, `FROM ${base}\nRUN echo "it went" wrong; exit 3\n`);
      await expect(ensure({ image })).rejects.toThrow(/failed at .*Dockerfile:\n.*it went wrong/s);
    });

    test('a Dockerfile can borrow the npm tokens, where the builder has secrets', async () => {
      const run = `RUN --mount=type=secret,id=npmrc,target=/root/.npmrc npm install --global @corp/cli # ${randomUUID()}`;
      const dockerfile = world.write(join(world.root, 'tokens/Dockerfile'), `FROM ${base}\n${run}\n`);
      const build = () => ensure({ image: { dockerfile, layer: false } });
      if (testEngine.backend === 'docker' && (await world.run('docker', ['buildx', 'version'])).exitCode !== 0) {
        return expect(build()).rejects.toMatchObject({ hint: expect.stringContaining('buildx') });
      }
      const { id } = await build();
      expect(await inside(id, 'corp')).toBe('corp cli');
      await expectNoSecret(id);
    });
  },
  ['docker', 'podman'],
);
