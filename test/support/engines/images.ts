import { join } from 'node:path';
import { execa } from 'execa';
import { cacheFolder, machine, type TestEngine } from '../machine.ts';
import { client, succeeds } from './client.ts';
import { install } from './install.ts';

/** Puts the official slim Node image, or its stand-in, on the engine, and returns its name. */
export async function ensureNodeImage(engine: TestEngine, major = 22): Promise<string> {
  const name = `node:${major}-bookworm-slim`;
  const fullName = `docker.io/library/${name}`;
  if (engine.backend === 'bubblewrap' || (await succeeds(client(engine, ['image', 'inspect', fullName])))) return name;
  if (machine().images === 'pull' || !engine.own) {
    const pull = client(engine, ['pull', fullName]);
    if (await succeeds(pull)) return name;
    // A stand-in must not pass for the real image on a developer's own engine.
    if (!engine.own) await pull;
  }
  await install({ mmdebstrap: 'mmdebstrap' });
  await execa('sh', [join(import.meta.dirname, 'stand-in.sh'), cacheFolder, String(major)]);
  const changes = ['ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', 'CMD ["node"]'];
  const tar = join(cacheFolder, `node-${major}.tar`);
  await client(engine, ['import', ...changes.flatMap((change) => ['--change', change]), tar, fullName]);
  return name;
}
