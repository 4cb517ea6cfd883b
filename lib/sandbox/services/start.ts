import type { Check } from '../lifecycle/verify.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { allSettled } from '../shared/concurrency.ts';
import { isServiceRunning, runService } from './container.ts';
import { whenHealthy } from './health.ts';
import { resolveServices } from './service.ts';

/** Starts those of a running sandbox's services that are not running, and waits until all of them answer. */
export async function startServices(record: SandboxRecord, { signal, onProgress }: Operation): Promise<Check[]> {
  const services = await resolveServices(record.config, record.engine, { signal, onProgress });
  return allSettled(
    services.map(async (service) => {
      if (!(await isServiceRunning(record, service.name))) {
        signal?.throwIfAborted();
        onProgress?.({ type: 'step', message: `Starting the service ${service.name}` });
        await runService(record, service);
      }
      const port = await whenHealthy(record, service, { signal });
      return { name: service.name, detail: port ? `on localhost:${port}` : '' };
    }),
  );
}
