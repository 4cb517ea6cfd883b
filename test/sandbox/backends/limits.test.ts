import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolveLimits } from '../../../lib/sandbox/backends/limits.ts';

const GIB = 2 ** 30;
const engine = {
  backend: 'docker',
  env: {},
  enforces: { cpus: true, memory: true, pids: true },
  capacity: { cpus: 2, memory: 4 * GIB },
};

test('defaults to half the memory and 4,096 processes, where they can be enforced', () => {
  expect(resolveLimits(engine, {})).toEqual({ memory: 2 * GIB, pids: 4096 });
  expect(resolveLimits({ ...engine, enforces: { pids: true } }, {})).toEqual({ pids: 4096 });
});

test('a limit that was asked for is applied as it is, or refused', () => {
  const flag = fc.boolean();
  const asked = fc.record(
    {
      cpus: fc.integer({ min: 1, max: 3 }),
      memory: fc.integer({ min: 1, max: 5 }).map((n) => n * GIB),
      pids: fc.integer({ min: 1 }),
    },
    { requiredKeys: [] },
  );
  const property = fc.property(fc.record({ cpus: flag, memory: flag, pids: flag }), asked, (enforces, limits) => {
    const resolve = () => resolveLimits({ ...engine, enforces }, limits);
    if (Object.keys(limits).some((kind) => !enforces[kind])) expect(resolve).toThrow(/cannot enforce/);
    else if (limits.cpus > 2 || limits.memory > 4 * GIB) expect(resolve).toThrow(/The limit is/);
    else expect(resolve()).toMatchObject({ ...limits });
  });
  fc.assert(property, { seed: 1 });
});

test('says how to resize a Colima VM that is too small', () => {
  const colima = { ...engine, env: { DOCKER_HOST: 'unix:///Users/a/.colima/work/docker.sock' } };
  expect(() => resolveLimits(colima, { cpus: 3.5, memory: 8 * GIB })).toThrow(
    expect.objectContaining({
      code: 'LIMIT_TOO_LARGE',
      hint: expect.stringContaining('colima stop work && colima start work --cpu 4 --memory 9'),
    }),
  );
});
