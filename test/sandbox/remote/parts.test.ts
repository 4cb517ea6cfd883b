import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Plan } from '../../../lib/sandbox/backends/types.ts';
import { onceReady, remotePlanOf } from '../../../lib/sandbox/remote/plan.ts';
import { decide } from '../../../lib/sandbox/remote/verdicts.ts';

const sides = fc.record({ host: fc.boolean(), sandbox: fc.boolean() });
const path = fc.array(fc.constantFrom('a', 'b', 'ab'), { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/'));
const isTree = (paths: string[]) => !paths.some((one) => paths.some((other) => other.startsWith(`${one}/`)));
const differences = fc
  .uniqueArray(fc.record({ path, present: sides, edited: sides, incoming: fc.boolean() }), {
    selector: (one) => one.path,
    maxLength: 6,
  })
  .map((all) => all.filter(({ present }) => present.host || present.sandbox))
  .filter((all) =>
    ['host', 'sandbox'].every((side) => isTree(all.filter((one) => one.present[side]).map((one) => one.path))),
  );

test("no edit is replaced, only commits go in, and neither side gets a file in a folder's place", () => {
  const property = fc.property(differences, (all) => {
    const verdicts = decide(all);
    for (const { path, edited, incoming } of all) {
      if (verdicts.get(path) === 'sandbox') expect(edited.host).toBe(false);
      if (verdicts.get(path) === 'host') expect([edited.sandbox, incoming]).toEqual([false, true]);
    }
    for (const [side, other] of [
      ['host', 'sandbox'],
      ['sandbox', 'host'],
    ]) {
      const after = all.filter(({ path, present }) => present[verdicts.get(path) === other ? other : side]);
      expect(isTree(after.map(({ path }) => path))).toBe(true);
    }
  });
  fc.assert(property, { seed: 9, numRuns: 300 });
});

const planWith = (target: string, ours: boolean) =>
  ({ command: ['node'], mounts: [{ source: '/from/here', target, readOnly: false, ours }] }) as Plan;

test('a remote plan has no mounts, and one that cannot be copied is refused by name', () => {
  expect(remotePlanOf(planWith('/share/tasks', false), '/ready')).toMatchObject({
    plan: { mounts: [], user: { uid: 1000 } },
    copies: [{ source: '/from/here', how: 'missing' }],
  });
  for (const target of ['/mnt/data', '/workspace-2', '/workspace/data', '/home/devuser/.aws', '/etc/passwd'])
    expect(() => remotePlanOf(planWith(target, false), '/ready')).toThrow(`cannot mount /from/here at ${target}`);
});

test("nothing runs from the volume before the start's own files have come", () => {
  const [program, ...args] = onceReady(['echo', 'ran']);
  const said = (ready: string) => {
    const { env } = remotePlanOf(planWith('/share/tasks', false), ready).plan;
    return spawnSync(program, args, { env: { ...env, PATH: process.env.PATH }, encoding: 'utf8' }).stdout;
  };
  expect([said(`${import.meta.filename}.absent`), said(import.meta.filename)]).toEqual(['', 'ran\n']);
});
