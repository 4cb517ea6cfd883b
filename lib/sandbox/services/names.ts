import type { Instance } from '../backends/types.ts';
import type { Config } from '../config/types.ts';
import { instanceOf, type SandboxRecord } from '../records/record.ts';

export function serviceInstance(record: SandboxRecord, service: string): Instance {
  const sandbox = instanceOf(record);
  return { ...sandbox, name: `${sandbox.name}-${service}` };
}

export function serviceInstances(record: SandboxRecord): Instance[] {
  return Object.keys(record.config.services).map((service) => serviceInstance(record, service));
}

export const hasServices = ({ services }: Config): boolean => Object.keys(services).length > 0;
