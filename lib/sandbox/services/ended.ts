import { runningContainers } from '../backends/container/manage.ts';
import { ownerLabel } from '../lifecycle/plan.ts';
import { engineKey, type SandboxRecord } from '../records/record.ts';
import { shellLine } from '../shared/text.ts';
import { serviceInstance } from './names.ts';

/** For each running sandbox, a warning about each service that has ended. An engine is asked once. */
export function endedServices(records: SandboxRecord[]): Promise<string[][]> {
  const asked = new Map<string, Promise<string[] | undefined>>();
  return Promise.all(
    records.map(async (record) => {
      const { engine, branch } = record;
      const key = engineKey(engine);
      if (!asked.has(key))
        asked.set(
          key,
          runningContainers(engine, ownerLabel().join('=')).catch(() => undefined),
        );
      const running = await asked.get(key);
      return Object.keys(record.config.services).flatMap((service) => {
        const { name } = serviceInstance(record, service);
        if (!running || running.includes(name)) return [];
        const [log, again] = [
          shellLine([engine.backend, 'logs', name]),
          shellLine(['ai', 'sandbox', 'create', branch]),
        ];
        return `The service ${service} has ended. \`${log}\` shows why, and \`${again}\` starts it again.`;
      });
    }),
  );
}
