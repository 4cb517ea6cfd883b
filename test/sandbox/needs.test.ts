import { expect, test } from 'vitest';
import { needsIn } from '../../lib/sandbox/needs/known.ts';
import { oneEngine, useWorld } from '../support/index.ts';

test.each([
  ['"node_modules/playwright": {', ['playwright']],
  ['"node_modules/a/node_modules/@prisma/engines": {', ['@prisma/engines']],
  ["packages:\r\n  '@prisma/engines@5.1.0':\r\n  /cypress@13.0.0:", ['cypress', '@prisma/engines']],
  ['puppeteer@^22.0.0:\n"electron@npm:^30.0.0":', ['puppeteer', 'electron']],
  ['"node_modules/electron-to-chromium": {}, "peerDependencies": { "playwright": "*" }', []],
  ["  '@types/cypress@1.0.0':\n  eslint-plugin-playwright@1.0.0:", []],
])('%j needs %j', (text, names) => {
  expect(needsIn(text).map(({ name }) => name)).toEqual(names);
});

oneEngine('what dependencies need', (engine) => {
  const world = useWorld(engine, { workspace: { setup: [] } });

  test('is offered in one question, once, and never taken by --yes', async () => {
    await world.repo({ 'package-lock.json': '{ "packages": { "node_modules/better-sqlite3": {} } }' });
    const allowed = async () => (await world.ai(['sandbox', 'net', 'one', '--json'])).stdout;
    await world.ok('ai', ['sandbox', 'create', 'one', '--yes']);
    expect(await allowed()).not.toContain('release-assets');

    const terminal = await world.terminal();
    await terminal.type('ai sandbox create two && ai sandbox create three');
    await terminal.waitFor('send data to those hosts');
    await terminal.sendKeys('y');
    await terminal.waitFor('three is ready');
    expect(await allowed()).toContain('release-assets');
  });
});
