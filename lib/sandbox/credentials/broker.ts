import { statSync } from 'node:fs';
import type { Server } from 'node:http';
import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { installedAgents } from '../agents/installed.ts';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import { userFile } from '../config/files.ts';
import type { Holder } from './access.ts';
import type { CredentialSettings } from './apis/api.ts';
import { hold, withHeld } from './held.ts';
import { type CredentialSource, findCredential, GATEWAY_PORT, type ProviderId } from './providers.ts';
import { needsCredentials, recordedSources, recordSources } from './recorded.ts';

const SETTINGS = 'credentials.settings';

interface HeldSettings {
  changedAt?: number;
  settings: CredentialSettings;
}

/** A new `key_command` is the cure for a missing key, so it must not wait for a restart that would end the agent. */
async function followSettings(link: Link): Promise<void> {
  const { repo, options, config } = link.record;
  const changedAt = statSync(userFile(), { throwIfNoEntry: false })?.mtimeMs;
  const held = link.recall<HeldSettings>(SETTINGS);
  if (held && held.changedAt === changedAt) return;
  const load = async (): Promise<CredentialSettings> => {
    const { loadConfig } = await import('../config/load.ts');
    return (await loadConfig({ repoRoot: repo.root, commonDir: repo.commonDir, ...options })).credentials;
  };
  // Settings that do not load are reported by the next start. Until then the last good ones hold.
  const settings = held ? await load().catch(() => undefined) : config.credentials;
  if (settings) link.remember(SETTINGS, { changedAt, settings });
}

/** The model gateway of one sandbox, and the keys that are held for it. */
export function credentialsLink(link: Link): FeatureLink {
  const agents = installedAgents(link.record);
  const providers = [...new Set(agents.flatMap((agent) => agent.providers))];
  if (providers.length === 0) return {};
  const holder: Holder = {
    providers,
    envFor: (provider) => withHeld(link, provider, link.hostEnv),
    onCall: (request) => link.features.find((feature) => feature.onModelCall)?.onModelCall?.(request),
    get settings() {
      return link.recall<HeldSettings>(SETTINGS)?.settings ?? link.record.config.credentials;
    },
  };
  const sourceOf = (id: ProviderId): CredentialSource | undefined =>
    findCredential(id, holder.envFor(id), holder.settings);

  const sources = recordedSources(link.record);
  /** A source that is gone stays on record, to say what is missing. */
  function noteSources(): void {
    const before = JSON.stringify(sources);
    for (const id of providers) sources[id] = sourceOf(id) ?? sources[id];
    try {
      if (JSON.stringify(sources) !== before) recordSources(link.record, sources);
    } catch (error) {
      // The keys work without this record, and a full disk must not stop a command.
      console.error(error);
    }
  }

  let gateway: Promise<Server> | undefined;
  let noting: NodeJS.Timeout | undefined;
  let holding: NodeJS.Timeout | undefined;
  let lastEnv: NodeJS.ProcessEnv | undefined;
  function holdAll(env: NodeJS.ProcessEnv): void {
    for (const id of providers) hold(link, id, env);
    lastEnv = env;
  }

  async function accept(stream: Duplex): Promise<void> {
    // TLS and the rest take time and memory, which a sandbox whose agent is idle should not cost.
    gateway ??= import('./gateway.ts').then(({ createGateway }) => createGateway(holder));
    (await gateway).emit('connection', stream);
  }

  return {
    listeners: { [GATEWAY_PORT]: accept },
    async onClient(env) {
      // With the same variables, only a file can have changed what is held, and the command need not wait to hear.
      clearTimeout(holding);
      if (isDeepStrictEqual(env, lastEnv)) holding = setTimeout(holdAll, 1, env);
      else holdAll(env);
      await followSettings(link);
      // This reads the agents' files, which the client's command need not wait for.
      clearTimeout(noting);
      noting = setTimeout(noteSources, 20);
    },
    warnings() {
      const lost = agents.flatMap((agent) => {
        const had = agent.providers.map((id) => sources[id]).find(Boolean);
        return had && !agent.providers.some(sourceOf) ? [needsCredentials(had)] : [];
      });
      return [...new Set(lost)];
    },
    close: () => [noting, holding].forEach(clearTimeout),
  };
}
