import { join } from 'node:path';
import { execa } from 'execa';
import { client, succeeds } from '../../support/engines/client.ts';
import { install } from '../../support/engines/install.ts';
import { cacheFolder, machine } from '../../support/machine.ts';

const PATH = 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/lib/postgresql/15/bin';
const DATA = '/var/lib/postgresql/data';
const STAND_INS = {
  'postgres:15': [`ENV PGDATA=${DATA}`, `VOLUME ${DATA}`, 'EXPOSE 5432', 'CMD ["postgres"]'],
  'redis:7': ['WORKDIR /data', 'EXPOSE 6379', 'CMD ["redis-server"]'],
};

/** Puts the official Postgres and Redis images, or their stand-ins, on the engine. */
export async function ensureServiceImages(engine) {
  for (const [name, own] of Object.entries(STAND_INS)) {
    const fullName = `docker.io/library/${name}`;
    if (await succeeds(client(engine, ['image', 'inspect', fullName]))) continue;
    if (machine().images === 'pull' || !engine.own) {
      await client(engine, ['pull', fullName]);
      continue;
    }
    await install({ mmdebstrap: 'mmdebstrap' });
    await execa('sh', [join(import.meta.dirname, 'stand-in.sh'), cacheFolder]);
    const changes = [PATH, 'ENTRYPOINT ["docker-entrypoint.sh"]', ...own].flatMap((change) => ['--change', change]);
    await client(engine, ['import', ...changes, join(cacheFolder, 'services.tar'), fullName]);
  }
}
