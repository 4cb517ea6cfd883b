import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { removeVolumes, startSshd } from '../test/support/sshd.ts';
import { removeContainer } from './contenders/by-hand.ts';
import type { Field } from './field.ts';
import { readyBox } from './measure.ts';
import type { Box } from './types.ts';

const moved = new WeakSet<Field>();

/** Has the field reach its Docker over SSH from now on. */
export async function overSsh(field: Field): Promise<void> {
  if (moved.has(field)) return;
  moved.add(field);
  const sshd = await startSshd(field.world, field.engine);
  field.endings.push(async () => sshd.stop());
  field.enter();
  // This builds the remote image. It stays, as the broker of someone at work would.
  await readyBox(field, 'ai CLI');
  const owner = readlinkSync(join(field.world.state, 'owner'));
  field.endings.push(() => removeVolumes(field.engine, owner));
}

/** A container with no files of the project. */
export async function bareContainer(field: Field): Promise<Box> {
  const id = await field.client('run', '--detach', '--network=none', field.image);
  const box: Box = { exec: (argv) => field.client('exec', id, ...argv), remove: () => removeContainer(field, id) };
  field.boxes.add(box);
  return box;
}
