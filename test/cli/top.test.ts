import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { createBox } from '../support/box.ts';
import { endProcess, oneEngine, until, useWorld } from '../support/index.ts';
import { SH_AGENT, waitForShared } from '../support/shell-agent.ts';

oneEngine('activity and top', (engine) => {
  const world = useWorld(engine, SH_AGENT);

  test("an agent's state reaches ls, top and the user's command, through a killed broker", async () => {
    const notes = world.write(join(world.root, 'notes'), '');
    const box = await createBox(world, await world.repo(), 'a$(b)');
    world.configure({ notify: { command: `echo "$AGENT_INFRA_MESSAGE" >>${notes}` } });
    const becomes = (state) => until(async () => (await box.info()).agent?.state === state);
    const told = (text) => until(() => readFileSync(notes, 'utf8') === text);
    expect((await box.info()).agent).toBe(null);

    await box.ai('agent', '-d', '-p', 'while [ ! -e /share/common/go ]; do :; done; exit 3');
    await becomes('working');
    await endProcess(world.brokerPids().at(-1));
    await becomes('working');
    const { usage } = await until(async () => {
      const [watched] = JSON.parse(await world.ok('ai', ['sandbox', 'top', '--json'], { cwd: box.repo }));
      return watched.usage.cpu > 0 && watched;
    });
    expect(usage.memory).toBeGreaterThan(5 * 2 ** 20);
    world.write(join((await box.info()).share.common, 'go'), '');
    await told('sh has failed in a$(b)\n');

    // The init stands for the agent's process. Any `sh` that the worker found by name would end.
    await box.sh('/agent-infra/control/activity working sh 1');
    await becomes('working');
    await box.sh(String.raw`/agent-infra/control/activity waiting "$(printf 'other\033[2J')"`);
    await box.sh('/agent-infra/control/activity waiting sh 1');
    await told('sh has failed in a$(b)\nsh is waiting for you in a$(b)\n');
    await box.ai('stop');
    expect((await box.info()).agent).toMatchObject({ tool: 'sh', state: 'finished' });
  });

  test('its keys attach, allow a host, stop and remove', async () => {
    const box = await createBox(world, await world.repo(), `機能/${'とても長い名前'.repeat(6)}-2`);
    await box.ai('agent', '-d', '-p', `echo begun; ${waitForShared('never')}`);
    // The allowlist refuses the name, so nothing is looked up.
    await box.exec(['git', 'ls-remote', 'https://docs.example.invalid/x']);
    const terminal = await world.terminal({ cwd: box.repo, columns: 80, rows: 24 });
    const press = async (key, expected) => {
      await terminal.sendKeys(key);
      await terminal.waitFor(expected);
    };
    await terminal.type('ai sandbox ls');
    const listed = await terminal.waitFor(/^機能\/.*….*名前-2 +running +sh working.*\n.*host\$/m);
    expect(Math.max(...listed.split('\n').map((line) => stringWidth(line.trimEnd())))).toBeLessThanOrEqual(80);
    expect(await world.ok('ai', ['sandbox', 'ls'], { cwd: box.repo })).toContain('とても長い名前'.repeat(6));
    await terminal.type('ai sandbox top');
    await terminal.waitFor(/› 機能\/.*….*名前-2 .*working.* 1 blocked/);
    await press('a', 'Which hosts');
    await terminal.sendKeys('Space');
    await press('Enter', /Allowed docs.example.invalid.*Press any key/s);
    await press('Space', /working.*\dM\s*\n/);
    await press('Enter', /Following the headless run.*begun/s);
    await press('C-c', /› .*finished/);
    await press('s', '(y/n) Stop');
    await press('y', 'Stopped');
    await press('x', '(y/n) Remove');
    await press('y', '0 sandboxes');
    await press('q', /host\$\s*$/);
  });
});
