import { posix } from 'node:path';
import { type GitConfigEntry, splitKey } from './host-config.ts';

/**
 * The names that pass, by section; `section.*` is a section with a subsection. None of them names a program, a file or
 * a URL, or can hold a secret. `*` passes a whole section.
 */
const ALLOWED: Record<string, string> = {
  user: 'name email useconfigonly',
  author: 'name email',
  committer: 'name email',
  core:
    'autocrlf eol safecrlf checkroundtripencoding whitespace quotepath commentchar commentstring abbrev ' +
    'filemode ignorecase symlinks precomposeunicode',
  advice: '*',
  am: 'keepcr threeway',
  apply: 'whitespace ignorewhitespace',
  blame: 'blankboundary coloring date showemail showroot markignoredlines markunblamablelines',
  branch: 'sort autosetupmerge autosetuprebase',
  checkout: 'defaultremote guess',
  color: '*',
  'color.*': '*',
  column: '*',
  commit: 'cleanup status verbose',
  diff:
    'algorithm colormoved colormovedws context interhunkcontext indentheuristic mnemonicprefix noprefix srcprefix ' +
    'dstprefix relative renames renamelimit submodule suppressblankempty wordregex wserrorhighlight',
  'diff.*': 'binary funcname xfuncname wordregex algorithm',
  fetch: 'prune',
  format: 'pretty signoff',
  grep: 'linenumber column patterntype extendedregexp fullname',
  i18n: 'commitencoding logoutputencoding',
  init: 'defaultbranch',
  log: 'abbrevcommit date decorate follow mailmap showroot',
  merge: 'autostash conflictstyle directoryrenames ff log renamelimit renames renormalize stat',
  pretty: '*',
  pull: 'autostash ff rebase',
  push: 'autosetupremote',
  rebase: 'abbreviatecommands autosquash autostash forkpoint instructionformat missingcommitscheck stat updaterefs',
  rerere: 'enabled autoupdate',
  stash: 'showincludeuntracked showpatch showstat',
  status: 'aheadbehind branch relativepaths renames short showstash showuntrackedfiles submodulesummary',
  tag: 'sort',
  versionsort: 'suffix',
};

/** Whether a path names something in the checkout, and so means the same on both sides. */
export function isInCheckout(path: string): boolean {
  return path !== '' && !/^(\/|~|%\(prefix\)|(\.\.|\.git)(\/|$))/.test(posix.normalize(path));
}

/** An alias that runs a shell, sets a setting or holds a URL may carry a token or need a program of the host's. */
function isPlainAlias(value: string): boolean {
  return !/^\s*[!-]|:\/\/|(^|\s)(-c|--config)[\s=]*["']?[\w-]+\.\S*=/.test(value);
}

export function isAllowed({ key, value }: GitConfigEntry): boolean {
  const { section, subsection, name } = splitKey(key);
  if (section === 'alias') return isPlainAlias(value);
  // `merge.ours.driver = true` is the usual way to keep our side of a file.
  if (section === 'merge' && name === 'driver') return value === 'true';
  const group = subsection === undefined ? section : `${section}.*`;
  const names = Object.hasOwn(ALLOWED, group) ? ALLOWED[group] : undefined;
  return names === '*' || (names?.split(' ').includes(name) ?? false);
}
