import { allValues, type GitConfigEntry, isOn, lastValue, splitKey } from '../gitconfig/host-config.ts';
import { SandboxError } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';

export interface Remote {
  name: string;
  /** Without credentials. It is for show: the host reaches a remote by its name. */
  url: string;
  /** The refspecs that write below `refs/remotes/`, which is all that a sandbox's fetch may move. */
  tracking: string[];
  /** Whether a partial clone gets its missing objects from here. */
  promisor: boolean;
  filter?: string;
}

/** Takes the user, password and query out of each URL in a text. An SSH URL keeps its user, which is no secret. */
export function withoutCredentials(text: string): string {
  return text.replace(/([a-z][a-z\d+.-]{0,30}):\/\/(\S*@)?([^\s?#]*)(?:[?#]\S*)?/gi, (_, scheme, user, rest) => {
    // The @ may be in a query, or the ? in a password.
    if (/[?#]/.test(user ?? '')) return `${scheme}://hidden`;
    return `${scheme}://${/ssh/i.test(scheme) && /^[\w.-]+@$/.test(user ?? '') ? user : ''}${rest}`;
  });
}

function shownUrl(config: readonly GitConfigEntry[], name: string, written: string): string {
  const [alias] = config
    .filter(({ key, value }) => /^url\..*\.insteadof$/.test(key) && written.startsWith(value))
    .sort((a, b) => b.value.length - a.value.length);
  const url = alias ? `${splitKey(alias.key).subsection}${written.slice(alias.value.length)}` : written;
  // What follows `helper::` has no known form, and a space would hide where a password ends.
  return /^[\w+.-]+::|:\/\/.*\s/s.test(url) ? `host:${name}` : withoutCredentials(url);
}

/** The repository's configured remotes. */
export function listRemotes(config: readonly GitConfigEntry[]): Remote[] {
  const names = config.flatMap(({ key }) => /^remote\.([^-].*)\.url$/.exec(key)?.[1] ?? []);
  return [...new Set(names)].map((name) => {
    const tracking = allValues(config, `remote.${name}.fetch`).filter((refspec) =>
      /^\+?refs\/[^:]+:refs\/remotes\//.test(refspec),
    );
    return {
      name,
      url: shownUrl(config, name, allValues(config, `remote.${name}.url`)[0] ?? ''),
      // A bare clone has no refspec, and a mirror's would overwrite the host's branches.
      tracking: tracking.length > 0 ? tracking : [`+refs/heads/*:refs/remotes/${name}/*`],
      promisor: isOn(config, `remote.${name}.promisor`) || lastValue(config, 'extensions.partialclone') === name,
      filter: lastValue(config, `remote.${name}.partialclonefilter`),
    };
  });
}

export function remoteNamed(config: readonly GitConfigEntry[], name: string): Remote {
  const remote = listRemotes(config).find((each) => each.name === name);
  if (remote) return remote;
  const message = `The host's repository has no remote "${printable(name)}".`;
  throw new SandboxError('REMOTE_UNKNOWN', message, 'Add it there with `git remote add`, then restart the sandbox.');
}
