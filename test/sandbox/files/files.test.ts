import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { createSandbox, type Sandbox } from '../../../lib/index.ts';
import { eachEngine, until, useWorld } from '../../support/index.ts';

const codeOf = (work: Promise<unknown>) =>
  work.then(
    () => 'done',
    (error) => error.code ?? error.message,
  );

eachEngine(
  'files',
  (engine) => {
    const world = useWorld(engine);
    const single = join(world.root, 'single');
    let box: Sandbox;
    const sh = async (script: string) => {
      const { exitCode, stdout, stderr } = await box.exec(['sh', '-ec', script]);
      expect(exitCode, stderr).toBe(0);
      return stdout.trimEnd();
    };
    beforeAll(async () => {
      world.enter();
      const mounts = [
        { source: world.write(single, 'old and long'), target: '/mnt/single', writable: true },
        { source: dirname(world.write(join(world.root, 'data/in'), 'given')), target: '/mnt/data' },
      ];
      box = await createSandbox({ repo: await world.repo(), branch: 'files', config: { policy: { mounts } } });
    });

    test('carry any bytes under any name', async () => {
      const name = fc
        .string({ unit: 'binary', minLength: 1, maxLength: 40 })
        .filter((text) => !/[/\0]|^\.\.?$/.test(text));
      const roundTrip = fc.asyncProperty(name, fc.uint8Array(), async (file, bytes) => {
        await box.writeFile(`any/${file}`, bytes);
        expect(await box.readFile(`/workspace/any/${file}`)).toEqual(Buffer.from(bytes));
        expect(await box.listFiles('any')).toContainEqual(expect.objectContaining({ path: file, size: bytes.length }));
      });
      await fc.assert(roundTrip, { seed: 7, numRuns: 15 });
      await box.writeFile('text', '\ufeffé\r\n');
      expect(await box.readFile('text', 'utf8')).toBe('\ufeffé\r\n');
    });

    test('stream in both directions, and in part', async () => {
      const bytes = randomBytes(5_000_003);
      await pipeline(Readable.from([bytes.subarray(0, 9), bytes.subarray(9)]), box.createWriteStream('/tmp/a/b/big'));
      expect(await sh('sha256sum < /tmp/a/b/big')).toContain(createHash('sha256').update(bytes).digest('hex'));
      expect((await buffer(box.createReadStream('/tmp/a/b/big'))).equals(bytes)).toBe(true);
      expect(await box.readFile('/tmp/a/b/big', { start: 5_000_000, length: 10 })).toEqual(bytes.subarray(-3));
      expect(await box.readFile('/tmp/a/b/big', { start: 6_000_000 })).toHaveLength(0);
      expect(await codeOf(box.readFile('/tmp/a/b/big', { maxBytes: 1000 }))).toBe('FILE_TOO_LARGE');
      expect(await codeOf(buffer(box.createReadStream('absent')))).toBe('FILE_NOT_FOUND');
      expect(await codeOf(pipeline(Readable.from([bytes]), box.createWriteStream('/etc/x')))).toBe('OUTSIDE_ROOTS');
    });

    test('report a read that is cut short', async () => {
      await sh('truncate -s 200M /tmp/shrinks');
      const abort = new AbortController();
      const unread = box.createReadStream('/tmp/shrinks', { signal: abort.signal });
      await once(unread, 'readable');
      abort.abort();
      expect(await once(unread, 'error')).toMatchObject([{ name: 'AbortError' }]);

      const stream = box.createReadStream('/tmp/shrinks');
      await once(stream, 'readable');
      await sh(': > /tmp/shrinks');
      expect(await codeOf(buffer(stream))).toBe('READ_INTERRUPTED');
    });

    test('keep the mode, and write through a link', async () => {
      await box.writeFile('bin/run', 'one', { mode: 0o750 });
      await sh('ln -s bin/run link; ln -s new/made dangling');
      await box.writeFile('link', 'two');
      await box.writeFile('dangling', 'three');
      expect(await sh('stat -c %a bin/run new/made; readlink link; cat bin/run new/made')).toBe(
        '750\n644\nbin/run\ntwothree',
      );
    });

    test('leave the old file when a write does not finish', async () => {
      await box.writeFile('whole/file', 'old');
      const drafts = (count: number) => until(async () => (await box.listFiles('whole')).length === 1 + count);
      const [failing, stalled, abort] = [new PassThrough(), new PassThrough(), new AbortController()];
      const writable = box.createWriteStream('whole/file');
      const writes = [
        codeOf(box.writeFile('whole/file', failing)),
        codeOf(box.writeFile('whole/file', stalled, { signal: abort.signal })),
      ];
      for (const stream of [failing, stalled, writable]) stream.write('new');
      await drafts(3);
      failing.destroy(new Error('unreadable'));
      abort.abort(new Error('enough'));
      writable.destroy();
      expect(await Promise.all(writes)).toEqual(['unreadable', 'enough']);
      await drafts(0);
      expect(await box.readFile('whole/file', 'utf8')).toBe('old');
    });

    test('report a source that fails before the sandbox reads it', async () => {
      const absent = () => createReadStream(join(world.root, 'absent'));
      expect(await codeOf(box.writeFile('never', absent()))).toBe('ENOENT');
      expect(await codeOf(box.exec('cat', { stdin: absent() }))).toBe('ENOENT');
      expect(await codeOf(box.readFile('never'))).toBe('FILE_NOT_FOUND');
    });

    test("reach the policy's mounts as it allows", async () => {
      expect(await box.readFile('/mnt/data/in', 'utf8')).toBe('given');
      expect(await codeOf(box.writeFile('/mnt/data/in', 'x'))).toBe('READ_ONLY');
      await box.writeFile('/mnt/single', 'new');
      expect(readFileSync(single, 'utf8')).toBe('new');
    });

    test('are listed, and a failed listing is an error', async () => {
      await sh(`mkdir -p tree/sub tree/empty; cd tree; echo hi > sub/a; ln -s /etc out; mkfifo pipe`);
      const listed = await box.listFiles('tree', { recursive: true });
      expect(listed.map(({ path, type }) => `${path} ${type}`)).toEqual([
        'empty directory',
        'out symlink',
        'pipe other',
        'sub directory',
        'sub/a file',
      ]);
      expect(await box.listFiles('tree/empty')).toEqual([]);
      const failures = ['tree/absent', 'tree/sub/a', 'tree/pipe', 'tree/out', '..', ''];
      expect(await Promise.all(failures.map((path) => codeOf(box.listFiles(path))))).toEqual([
        'FILE_NOT_FOUND',
        'NOT_A_FOLDER',
        'NOT_A_FOLDER',
        'OUTSIDE_ROOTS',
        'OUTSIDE_ROOTS',
        'INVALID_PATH',
      ]);
      await sh('chmod 0 tree/sub');
      expect(await codeOf(box.listFiles('tree', { recursive: true }))).toBe('PERMISSION_DENIED');
      await sh('chmod 755 tree/sub; rm -r tree');
    });

    test('stay in the roots', async () => {
      // /dev/shm can be written inside, and is no root.
      await sh(`mkdir /dev/shm/out; echo secret > /dev/shm/out/file; mkdir /tmp/t; cd /tmp/t
        ln -s /dev/shm/out folder; ln -s /dev/shm/out/file file; ln -s /dev/shm/out/new new; ln -s loop loop; mkfifo pipe`);
      const outside = ['../dev/shm/out/file', '/tmp/t/folder/file', '/tmp/t/file', '/tmp/t/folder/../out/file'];
      for (const path of outside) {
        expect([await codeOf(box.readFile(path)), await codeOf(box.writeFile(path, 'x'))], path).toEqual([
          'OUTSIDE_ROOTS',
          'OUTSIDE_ROOTS',
        ]);
      }
      for (const [path, code] of Object.entries({
        '/tmp/t/new': 'OUTSIDE_ROOTS',
        '/tmp/t/folder/deep/er': 'OUTSIDE_ROOTS',
        '/workspace-other/file': 'OUTSIDE_ROOTS',
        '.git': 'READ_ONLY',
      })) {
        expect(await codeOf(box.writeFile(path, 'x')), path).toBe(code);
      }
      for (const [path, code] of Object.entries({
        '/tmp/t/pipe': 'NOT_A_FILE',
        '/tmp/t': 'NOT_A_FILE',
        '/tmp/t/loop': 'INVALID_PATH',
      })) {
        expect([await codeOf(box.readFile(path)), await codeOf(box.writeFile(path, 'x'))], path).toEqual([code, code]);
      }
      expect(await sh('ls -A /dev/shm/out; cat /dev/shm/out/file')).toBe('file\nsecret');
    });

    test('stay in the roots while a link on the path is swapped', async () => {
      await sh('mkdir /dev/shm/far /tmp/near; echo secret > /dev/shm/far/file; ln -s near /tmp/swap');
      await box.writeFile('/tmp/near/file', 'x');
      const swap = `const fs = require('fs');
        for (;;) for (const to of ['/dev/shm/far', 'near']) { fs.symlinkSync(to, '/tmp/next'); fs.renameSync('/tmp/next', '/tmp/swap'); }`;
      const swapper = await box.spawn(['node', '-e', swap]);
      const seen: string[] = [];
      const often = (outcome: string) => seen.filter((each) => each === outcome).length >= 10;
      while (swapper.running && !(often('x') && often('OUTSIDE_ROOTS'))) {
        seen.push(await box.readFile('/tmp/swap/file', 'utf8').catch(({ code }) => code));
        await codeOf(box.writeFile('/tmp/swap/file', 'x'));
      }
      expect((await swapper.kill()).signal).toBe('SIGTERM');
      expect(seen).not.toContain('secret\n');
      expect(await sh('ls -A /dev/shm/far; cat /dev/shm/far/file')).toBe('file\nsecret');
    });
  },
  ['bubblewrap', 'docker'],
);
