import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'ini';
import { unlessMissing } from '../shared/errors.ts';
import { expandHome } from '../shared/host-paths.ts';

export type Npmrc = Record<string, string>;

/** npm's `${NAME}`, which stays as it is when the variable is not set, and `${NAME?}`, which becomes empty. */
function expand(text: string, env: NodeJS.ProcessEnv): string {
  return text.replace(
    /(?<!\\)\$\{([^${}?]+)(\?)?\}/g,
    (whole, name: string, optional?: string) => env[name] ?? (optional ? '' : whole),
  );
}

/** The settings in the text of an `.npmrc`. Pass no variables for a file that is not the user's own. */
export function parseNpmrc(text: string, env: NodeJS.ProcessEnv): Npmrc {
  const entries = Object.entries(parse(text.replace(/^\uFEFF/, '')));
  return Object.fromEntries(
    entries
      .filter(([, value]) => typeof value !== 'object' || Array.isArray(value))
      .map(([key, value]) => [expand(key, env), expand([value].flat().join(key === 'ca' ? '\n' : ','), env)]),
  );
}

function fromVariables(env: NodeJS.ProcessEnv): Npmrc {
  const settings: Npmrc = {};
  for (const [name, value] of Object.entries(env)) {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    if (key && value) settings[key.startsWith('//') ? key : key.replace(/(?!^)_/g, '-').toLowerCase()] = value;
  }
  return settings;
}

/**
 * The user's npm settings, tokens included: the global file, under the user's file, under `npm_config_*` variables.
 * A project's file is left out, since a repository is not trusted to say where the user's tokens go.
 */
export function readNpmrc(env: NodeJS.ProcessEnv = process.env): Npmrc {
  const read = (path: string): Npmrc =>
    parseNpmrc(unlessMissing(() => readFileSync(expandHome(path, env), 'utf8')) ?? '', env);
  const variables = fromVariables(env);
  const own = { ...read(variables.userconfig ?? '~/.npmrc'), ...variables };
  const prefix = own.prefix ?? env.PREFIX ?? dirname(dirname(process.execPath));
  return { ...read(own.globalconfig ?? join(prefix, 'etc/npmrc')), ...own };
}
