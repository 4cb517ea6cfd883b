import { join } from 'node:path';
import { checkout } from '../../test/support/machine.ts';
import { readyBox } from '../measure.ts';
import type { Scenario } from '../types.ts';

const MEBIBYTES = 256;

/** In a process of its own, whose peak owes nothing to earlier scenarios. A command's parent is the worker. */
const PROGRAM = `const { createHash, randomBytes } = require('node:crypto');
const { readFileSync } = require('node:fs');
const { pipeline } = require('node:stream/promises');
const [library, branch, broker] = process.argv.slice(1);
require(library).openSandbox({ repo: '.', branch }).then(async (box) => {
  const megabytes = async (field) => {
    const worker = (await box.exec('cat /proc/$PPID/status')).stdout;
    const all = [worker, ...['self', broker].map((pid) => readFileSync('/proc/' + pid + '/status', 'utf8'))];
    return all.reduce((sum, status) => sum + (new RegExp(field + ':\\\\s+(\\\\d+)').exec(status)[1] * 1024) / 1e6, 0);
  };
  const before = await megabytes('VmRSS');
  const [sent, received] = [createHash('sha1'), createHash('sha1')];
  const block = randomBytes(2 ** 20);
  function* content() {
    for (let count = 0; count < ${MEBIBYTES}; count++) yield (sent.update(block), block);
  }
  await pipeline(content, box.createWriteStream('big'));
  for await (const chunk of box.createReadStream('big')) received.update(chunk);
  if (sent.digest('hex') !== received.digest('hex')) throw new Error('The file came back changed.');
  console.log((await megabytes('VmHWM')) - before);
  await box.exec(['rm', 'big']);
});`;

export default {
  title: `Write ${MEBIBYTES} MiB and read it back: the extra peaks of caller, broker and worker, added up`,
  unit: 'MB',
  slow: true,
  backends: ['docker', 'bubblewrap'],
  columns: ['ai library'],
  prepare: async (field) => async () => {
    await field.world.endBroker();
    const box = await readyBox(field, 'ai library');
    const args = [join(checkout, 'dist/index.cjs'), box.branch, String(field.world.brokerPids().at(-1))];
    const extra = Number(await field.run('node', '-e', PROGRAM, ...args));
    await field.discard(box);
    return extra;
  },
  targets: (['docker', 'bubblewrap'] as const).map((engine) => ({
    title: `MB on ${engine}`,
    value: (m) => m(engine, 'ai library'),
    atMost: 100,
  })),
} satisfies Scenario;
