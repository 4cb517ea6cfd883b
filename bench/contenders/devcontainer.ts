import { utimesSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import type { Field } from '../field.ts';
import { peerFile } from '../peers.ts';
import type { Contender } from '../types.ts';
import { addWorktree, removeContainer } from './by-hand.ts';

const program = peerFile('@devcontainers/cli/devcontainer.js');

function configFile(field: Field): string {
  return join(field.world.root, 'devcontainer.json');
}

export function setUpDevcontainer(field: Field): void {
  const { world } = field;
  world.write(
    configFile(field),
    JSON.stringify({ image: field.image, runArgs: ['--network=none'], updateRemoteUserUID: false }),
  );
  // The CLI fetches a list of banned features every five minutes. A fresh copy keeps the network out of its times.
  world.env.TMPDIR = world.mkdir(join(world.root, 'tmp'));
  const cache = process.platform === 'linux' ? `devcontainercli-${userInfo().username}` : 'devcontainercli';
  const manifest = world.write(join(world.env.TMPDIR, cache, 'control-manifest.json'), '{}');
  const tomorrow = new Date(Date.now() + 86_400_000);
  utimesSync(manifest, tomorrow, tomorrow);
}

export const devcontainer: Contender = async (field, branch) => {
  const worktree = await addWorktree(field, branch);
  const where = [
    '--docker-path',
    field.engine.backend,
    '--config',
    configFile(field),
    '--workspace-folder',
    worktree.path,
  ];
  const { containerId } = JSON.parse(await field.run(program, 'up', ...where));
  return {
    exec: (argv) => field.run(program, 'exec', ...where, ...argv),
    // It has no command of its own for this.
    remove: () => removeContainer(field, containerId).then(worktree.remove),
  };
};
