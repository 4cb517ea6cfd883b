import { join } from 'node:path';
import { shellLine } from '../../lib/sandbox/shared/text.ts';
import { peerFile } from '../peers.ts';
import type { Contender } from '../types.ts';
import { removeContainer } from './by-hand.ts';

const dist = peerFile('@ai-hero/sandcastle/dist');

export const sandcastle: Contender = async (field, branch) => {
  const { backend } = field.engine;
  const { createSandbox } = await import(join(dist, 'index.js'));
  const provider = (await import(join(dist, `sandboxes/${backend}.js`)))[backend];
  // Podman as root has no user namespace to keep an id in.
  const user = {
    containerUid: process.getuid?.(),
    containerGid: process.getgid?.(),
    ...(process.getuid?.() === 0 && { userns: false }),
  };
  const sandbox = provider({ imageName: field.image, network: 'none', ...user });
  const box = await createSandbox({ cwd: field.repo, branch, sandbox });
  return {
    async exec(argv) {
      const { exitCode, stderr } = await box.exec(shellLine(argv));
      if (exitCode !== 0) throw new Error(stderr);
    },
    remove: () => box.close(),
    discard: () => removeContainer(field, box.sandboxId).then(() => box.close()),
  };
};
