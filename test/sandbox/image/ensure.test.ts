import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolveRuntimes } from '../../../lib/runtimes/index.ts';
import { pruneImages } from '../../../lib/sandbox/image/prune.ts';
import { eachEngine } from '../../support/index.ts';
import { newStep, useImages } from './fixture.ts';

eachEngine(
  'images',
  (testEngine) => {
    const { world, engine, client, ensure, messages, calls, inside } = useImages(testEngine);
    const builders = () => client('ps', '--all', '--quiet', `--filter=name=_${process.pid}-`);

    test('the default image has the tools, for any user, and is found again in one call', async () => {
      const image = await ensure();
      const output = await inside(
        image.id,
        `for tool in node npm git git-lfs tmux rg gh bash script less curl gpg ssh ps; do command -v $tool; done
         ls -d /workspace /home/devuser /share /agent-infra /usr/share/zoneinfo/Asia/Tokyo /usr/share/terminfo/a/alacritty
         test -z "$(ls /var/lib/apt/lists)$(ls -A /tmp)"
         locale charmap`,
      );
      expect(output).toMatch(/UTF-8$/);
      const [{ Config }] = JSON.parse(await client('image', 'inspect', image.id));
      expect(image.tag).toBe(`localhost/agent-infra:${Config.Labels['agent-infra.signature']}`);

      calls();
      const runtimes = resolveRuntimes(['node22'], world.root);
      expect(await ensure({ runtimes })).toEqual({ ...image, built: false });
      expect(calls()).toHaveLength(1);
    });

    test('parallel callers build once, and a changed step keeps the layers before it', async () => {
      const first = newStep('od -An -N8 -tx8 /dev/urandom >/first; cat; echo "it\'s $(id -u)"', 'first');
      messages('log');
      const images = await Promise.all([1, 2, 3].map(() => ensure({ steps: [first] })));
      expect(images.filter(({ built }) => built)).toHaveLength(1);
      expect(new Set(images.map(({ id }) => id)).size).toBe(1);
      expect(messages('log')).toEqual(["it's 0"]);

      const longer = await ensure({ steps: [first, newStep('true', 'second')] });
      expect(messages('step')).toEqual(['Building the image: second']);
      expect(await inside(longer.id, 'cat /first')).toBe(await inside(images[0].id, 'cat /first'));
    });

    test("a failed step gives its log's end and leaves nothing", async () => {
      const error = await ensure({
        steps: [newStep('seq 100; printf "\\033[31mbroken\\033[0m \\a\\n"; false; echo on')],
      }).catch((e) => e);
      expect(error.code).toBe('IMAGE_BUILD_FAILED');
      expect(error.message).toMatch(/failed at a step:\n77\n[\d\n]+100\nbroken \\u\{7\}$/);
      expect(await builders()).toBe('');
    });

    test('an aborted build ends its container', async () => {
      const controller = new AbortController();
      const onEvent = ({ message }) => message === 'started' && controller.abort();
      const build = ensure({ steps: [newStep('echo started; sleep 600')], signal: controller.signal, onEvent });
      await expect(build).rejects.toMatchObject({ name: 'AbortError' });
      expect(await builders()).toBe('');
    });

    test('a base is used as it is, followed when its tag moves, and rebuilt on refresh', async () => {
      const base = `localhost:1/base:${randomUUID()}`;
      await expect(ensure({ image: { base } })).rejects.toMatchObject({ code: 'IMAGE_PULL_FAILED' });

      const standard = await ensure();
      await client('tag', standard.id, base);
      expect(await ensure({ image: { base, layer: false } })).toEqual({ id: standard.id, tag: base, built: false });

      const request = { image: { base }, steps: [newStep('od -An -N8 -tx8 /dev/urandom >/mark')] };
      const before = await ensure(request);
      messages('notice');
      const refreshed = await ensure({ ...request, refresh: true });
      expect(messages('notice')).toEqual([expect.stringContaining('the copy in the engine is used')]);
      expect(refreshed.tag).toBe(before.tag);
      expect(await inside(refreshed.id, 'cat /mark')).not.toBe(await inside(before.id, 'cat /mark'));

      await client('tag', before.id, base);
      expect((await ensure({ image: { base, layer: false } })).id).toBe(before.id);
      await client('rmi', base);
    });

    test('prune spares what is kept, in use, built on, or tagged by the user', async () => {
      const scope = randomUUID();
      const folder = join(world.root, 'scope');
      world.write(join(folder, 'Dockerfile'), `FROM ${(await ensure()).tag}\nLABEL scope=${scope}\n`);
      const base = `localhost/scope:${scope}`;
      await client('build', '--quiet', `--tag=${base}`, folder);
      // Other test files share the engine, so the listing is narrowed to the images on this base.
      const scoped = { ...engine, env: { ...engine.env, IMAGES_FILTER: `--filter=label=scope=${scope}` } };
      const make = (script) => ensure({ image: { base }, steps: [newStep(script)] });
      const [kept, used, unused] = [await make('touch /a'), await make('touch /b'), await make('touch /c')];
      const container = await client('create', '--network=none', used.id, 'true');

      const expected = [{ id: unused.id, tag: unused.tag, bytes: expect.any(Number) }];
      expect(await pruneImages(scoped, [kept.id], { dryRun: true })).toEqual(expected);
      expect(await pruneImages(scoped, [kept.id])).toEqual(expected);
      await expect(client('image', 'inspect', unused.tag)).rejects.toThrow();

      await client('rm', container);
      expect(await pruneImages(scoped, [])).toHaveLength(3);
      expect(await client('images', '--format={{.Tag}}', `--filter=label=scope=${scope}`)).toBe(scope);
      await client('rmi', base);
    });
  },
  ['docker', 'podman'],
);
