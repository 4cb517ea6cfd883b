import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { createSandbox, listSandboxes, openSandbox, type ProgressEvent, type Sandbox } from '../../lib/index.ts';
import { checkout, oneEngine, until, useWorld } from '../support/index.ts';

oneEngine('a handle', (engine) => {
  const world = useWorld(engine);
  let repo: string;
  let box: Sandbox;
  const stateOf = async (branch: string) =>
    (await listSandboxes({ repo })).find((each) => each.branch === branch)?.state;
  beforeAll(async () => {
    world.enter();
    repo = await world.repo();
    box = await createSandbox({ repo, branch: 'shared' });
  });

  test('tells how a command ended', async () => {
    expect(await box.exec('echo "$A"; cat; echo e >&2; exit 3', { env: { A: '$(x)' } })).toEqual({
      ...{ exitCode: 3, signal: null, timedOut: false, stdout: '$(x)\n', stderr: 'e\n', truncated: false },
      durationMs: expect.any(Number),
    });
    expect(await box.exec('kill -KILL $$')).toMatchObject({ exitCode: 137, signal: 'SIGKILL', timedOut: false });
    expect(await box.exec(['sleep', '100'], { timeoutMs: 50 })).toMatchObject({ signal: 'SIGTERM', timedOut: true });
    expect((await box.exec(['no-such-program'])).exitCode).toBe(127);
    const capped = await box.exec(['cat'], { stdin: `a${'é'.repeat(1000)}z`, maxOutputBytes: 8 });
    expect(capped).toMatchObject({ stdout: 'aééz', truncated: true });
    const abort = new AbortController();
    const aborted = box.exec('echo up; sleep 100', { signal: abort.signal, onStdout: () => abort.abort() });
    await expect(aborted).rejects.toMatchObject({ name: 'AbortError' });
  });

  test('refuses a command that cannot be run', async () => {
    for (const [command, options] of [
      [[], {}],
      [['sleep', 1], {}],
      ['x'.repeat(200_000), {}],
      ['true', { env: { 'A=B': 'c' } }],
      ['true', { timeoutMs: 0 }],
      ['true', { maxOutputBytes: -1 }],
      ['true', { stdin: 5 }],
    ]) {
      await expect(box.exec(command, options)).rejects.toMatchObject({ code: 'INVALID_COMMAND' });
    }
    await expect(box.exec('true', { cwd: 'absent' })).rejects.toMatchObject({ code: 'NO_SUCH_FOLDER' });
  });

  test('refuses an option that it would otherwise pass over', async () => {
    for (const [call, cause] of [
      [() => createSandbox(), 'must be an object'],
      [() => createSandbox({ branch: 'typo' }), '`repo` is required'],
      [() => createSandbox({ repo, branch: 'typo', network: 'none' }), 'no option "network"'],
      [() => createSandbox({ repo, branch: 'typo', onClose: 'delete' }), 'one of remove, stop, keep'],
      [() => openSandbox({ repo, branch: 'shared', profile: 'review' }), 'no option "profile"'],
      [() => listSandboxes(repo), 'must be an object'],
      [() => box.exec('true', { timeout: 5 }), 'no option "timeout"'],
      [() => box.readFile('README.md', 'utf-9'), 'not an encoding'],
      [() => box.spawn('true', { env: null }), '`env` must be'],
    ]) {
      await expect(call()).rejects.toMatchObject({ code: 'INVALID_OPTION', message: expect.stringContaining(cause) });
    }
    expect(await stateOf('typo')).toBeUndefined();
  });

  test('is not given for a running sandbox that has another policy than the one asked for', async () => {
    const asking = (mode) => createSandbox({ repo, branch: 'shared', config: { network: { mode } } });
    await expect(asking('none')).rejects.toMatchObject({ code: 'SETTINGS_DIFFER' });
    expect((await asking('allowlist')).worktree).toBe(box.worktree);
  });

  test.runIf(process.platform === 'linux')('never reuses the host backend where another is asked for', async () => {
    const asking = (backend) => createSandbox({ repo, branch: 'bare', config: { backend } });
    const bare = await asking('host');
    await bare.exec('git commit -q --allow-empty -m Unconfined; echo draft > draft.txt');
    await expect(asking(engine.backend)).rejects.toMatchObject({ code: 'HOST_NOT_NAMED' });
    await bare.stop();
    await expect(asking(engine.backend)).rejects.toMatchObject({ code: 'HOST_NOT_NAMED' });
    await world.ok('ai', ['sandbox', 'rebuild', 'bare', '--backend', engine.backend]);
    const { stdout } = await bare.exec('pwd; git log -1 --format=%s; git status --short');
    expect([bare.backend, stdout]).toEqual([engine.backend, '/workspace\nUnconfined\n?? draft.txt\n']);
  });

  test('keeps commands from waiting for a person', async () => {
    const { stdout } = await box.exec('git var GIT_PAGER; git var GIT_EDITOR; echo $PAGER', { env: { PAGER: 'mine' } });
    expect(stdout).toBe('cat\ntrue\nmine\n');
  });

  test('runs a server in the background, and forwards its port', async () => {
    await expect(box.waitForPort(3000, { timeoutMs: 1 })).rejects.toMatchObject({ code: 'PORT_NOT_READY' });
    const script = `require('http').createServer((_, reply) => reply.end('hi')).listen(3000, () => console.log('up'))`;
    const server = await box.spawn(['node', '-e', script]);
    await box.waitForPort(3000);
    const forward = await box.forwardPort(3000);
    expect(await (await fetch(forward.url)).text()).toBe('hi');
    expect(await box.ports()).toEqual([forward]);
    await box.unforwardPort(3000);
    expect(await box.ports()).toEqual([]);
    await until(() => server.output().stdout === 'up\n');
    expect(server.running).toBe(true);
    expect(await server.kill('SIGINT')).toMatchObject({ signal: 'SIGINT', stdout: 'up\n' });
    expect(server.running).toBe(false);
  });

  test('ends its background processes on closing, and leaves a sandbox that it did not make', async () => {
    for (const other of [
      await openSandbox({ repo, branch: 'shared' }),
      await createSandbox({ repo, branch: 'shared' }),
    ]) {
      const sleeper = await other.spawn(['sleep', '100']);
      await other.close();
      expect(await sleeper.wait()).toMatchObject({ signal: 'SIGTERM' });
      expect(await stateOf('shared')).toBe('running');
    }
  });

  test('lets the process exit, which ends what it left in the background', async () => {
    const script = `const { openSandbox } = require(${JSON.stringify(join(checkout, 'dist/index.cjs'))});
      openSandbox({ repo: '.', branch: 'shared' }).then(async (box) => {
        await box.spawn('exec flock /tmp/held sh -c "touch /tmp/taken; sleep 1000"');
        await box.exec('until [ -e /tmp/taken ]; do sleep 0.01; done');
        await box.writeFile('/tmp/file', await box.readFile('README.md'));
        console.log((await (await box.spawn('sleep 0.1; cat /tmp/file')).wait()).stdout.trim());
      });`;
    expect(await world.ok('node', ['-e', script])).toBe('hello');
    expect((await box.exec('flock -w 30 /tmp/held true')).exitCode).toBe(0);
  });

  test('creates lazily and once, and on closing removes the sandbox and keeps its commits', async () => {
    const events: ProgressEvent[] = [];
    const lazy = await createSandbox({ repo, branch: 'lazy', lazy: true, onProgress: (event) => events.push(event) });
    await lazy.stop();
    await expect(lazy.exec('true', { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' });
    expect([await lazy.status(), await stateOf('lazy')]).toEqual([undefined, undefined]);
    expect(() => lazy.worktree).toThrow('has not been used');

    await Promise.all([lazy.writeFile('a', 'a'), lazy.listFiles(), lazy.exec('true')]);
    expect(events.filter(({ message }) => message.startsWith('Starting lazy'))).toHaveLength(1);
    await lazy.exec('git add a && git commit -m Add');
    await lazy[Symbol.asyncDispose]();
    expect([await stateOf('lazy'), existsSync(lazy.worktree)]).toEqual([undefined, false]);
    expect(await world.git(repo, 'show', 'lazy:a')).toBe('a');

    const next = await createSandbox({ repo, branch: 'lazy' });
    await expect(lazy.exec('true')).rejects.toMatchObject({ code: 'SANDBOX_NOT_FOUND' });
    await lazy.close();
    expect((await next.status())?.state).toBe('running');
  });

  test('on closing only stops a sandbox with unfinished work, and starts it at the next use', async () => {
    const events: ProgressEvent[] = [];
    const dirty = await createSandbox({ repo, branch: 'dirty', onProgress: (event) => events.push(event) });
    await dirty.writeFile('draft.txt', 'unfinished');
    await dirty.close();
    expect(await stateOf('dirty')).toBe('stopped');
    expect(events.at(-1)).toEqual({ type: 'notice', message: expect.stringContaining('draft.txt') });
    expect(readFileSync(join(dirty.worktree, 'draft.txt'), 'utf8')).toBe('unfinished');
    expect(await dirty.readFile('draft.txt', 'utf8')).toBe('unfinished');
  });
});
