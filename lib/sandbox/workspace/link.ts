import { existsSync } from 'node:fs';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import type { BaseRecord, SandboxRecord } from '../records/record.ts';
import { shellQuote } from '../shared/text.ts';
import { unfinishedFile } from './files.ts';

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
  return { warnings: () => unfinishedWarning(link.record) };
}

/** Gives each command the variables of `[env]`. A passed one is held in memory, from the last client that had it. */
export function envLink(link: Link<BaseRecord>): FeatureLink {
  const held = (name: string): string | undefined => link.recall<string>(`env.${name}`);
  return {
    onClient(env) {
      for (const name of passedNames(link.record))
        if (typeof env[name] === 'string') link.remember(`env.${name}`, env[name]);
    },
    commandEnv() {
      const values = Object.entries(link.record.config.env).map(([name, value]) => [
        name,
        typeof value === 'string' ? value : held(value.from_host),
      ]);
      return Object.fromEntries(values.filter(([, value]) => value !== undefined));
    },
    warnings: () => passedNames(link.record).flatMap((name) => (held(name) === undefined ? notSet(name) : [])),
  };
}
