import { existsSync } from 'node:fs';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import type { BaseRecord, SandboxRecord } from '../records/record.ts';
import { shellQuote } from '../shared/text.ts';
import { configuredEnv } from './env.ts';
import { unfinishedFile } from './files.ts';

/** Set where the variables of `[env]` are. */
export const ENV_MARK = 'AGENT_INFRA_ENV';

/** The names of the host's variables that `[env]` passes. */
export function passedNames({ config }: BaseRecord): string[] {
  return Object.values(config.env).flatMap((value) => (typeof value === 'string' ? [] : value.from_host));
}

export function notSet(name: string): string {
  return `[env] passes ${name}, which is not set on the host. The next command that has it set supplies it.`;
}

export function unfinishedWarning(record: SandboxRecord): string[] {
  const warning = `The setup has not finished. Run \`ai sandbox setup ${shellQuote(record.branch)}\`.`;
  return existsSync(unfinishedFile(record)) ? [warning] : [];
}

export function workspaceLink(link: Link): FeatureLink {
  return {
    services: {
      'setup.stock'({ entry }: { entry: string }): void {
        const { cache_size } = link.record.config.workspace;
        import('./copies.ts').then(({ stockLater }) => stockLater(entry, cache_size)).catch(console.error);
      },
    },
    warnings: () => unfinishedWarning(link.record),
  };
}

/** Gives each command the variables of `[env]`. A passed one is held in memory, from the last client that had it. */
export function envLink(link: Link<BaseRecord>): FeatureLink {
  const held = (name: string): string | undefined => link.recall<string>(`env.${name}`);
  const commandEnv = (): Record<string, string> => {
    const values = configuredEnv(link.record.config, held);
    return Object.keys(values).length > 0 ? { ...values, [ENV_MARK]: '1' } : {};
  };
  return {
    commandEnv,
    // Not before `create` has ended, or a setup could put the values in the cache.
    insideServices: { env: () => (link.work ? commandEnv() : {}) },
    onClient(env) {
      for (const name of passedNames(link.record).concat(link.record.config.policy.env_allowlist))
        if (typeof env[name] === 'string') link.remember(`env.${name}`, env[name]);
    },
    warnings: () => passedNames(link.record).flatMap((name) => (held(name) === undefined ? notSet(name) : [])),
  };
}
