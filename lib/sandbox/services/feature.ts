import { backendOf } from '../backends/index.ts';
import type { Feature, FeatureContext } from '../features.ts';
import type { Check } from '../lifecycle/verify.ts';
import type { SandboxRecord } from '../records/record.ts';
import { SandboxError } from '../shared/errors.ts';
import { hasServices } from './names.ts';

const MAX_SERVICES = 16;

/** What a command found when it launched the sandbox, so that it need not ask again. */
const found = new WeakMap<FeatureContext, Check[]>();

async function start(record: SandboxRecord, context: FeatureContext): Promise<Check[]> {
  return hasServices(record.config) ? (await import('./start.ts')).startServices(record, context) : [];
}

export const servicesFeature: Feature = {
  async plan(config, engine, context) {
    const names = Object.keys(config.services);
    if (names.length === 0) return undefined;
    if (!backendOf(engine).usesImages) {
      throw new SandboxError(
        'SERVICES_UNSUPPORTED',
        `${engine.backend} runs no images, so it cannot run these services: ${names.join(', ')}.`,
        'Use `--backend docker` or `--backend podman`. Or run the server on this machine, and name its port in ' +
          '`network.host_ports` in place of [services].',
      );
    }
    if (names.length > MAX_SERVICES) {
      const hint = 'Move some of them to a profile.';
      throw new SandboxError('SERVICE_SETTINGS', `A sandbox can have at most ${MAX_SERVICES} services.`, hint);
    }
    await (await import('./service.ts')).resolveServices(config, engine, context);
    return undefined;
  },
  async launched(record, context) {
    found.set(context, await start(record, context));
  },
  started: async (record, context) => found.get(context) ?? start(record, context),
  async discarded(record) {
    if (hasServices(record.config)) await (await import('./volumes.ts')).removeVolumesOf(record);
  },
};
