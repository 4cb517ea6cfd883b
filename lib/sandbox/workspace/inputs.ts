import { posix } from 'node:path';

/** What installs read, in any folder. */
const ALWAYS = new RegExp(
  `(^|/)(${[
    /package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.pnpmfile\.[cm]js|bun\.lockb|poetry\.toml|bunfig\.toml/,
    /\.npmrc|\.yarnrc(\.yml)?|(\.yarn|\.husky|\.cargo|gradle|\.mvn)\/.*|\.?lefthook\.\w+|binding\.gyp/,
    /\.nvmrc|\.(node|python|ruby)-version|\.tool-versions|rust-toolchain(\.toml)?/,
    /pyproject\.toml|uv\.toml|setup\.(py|cfg)|Pipfile|(requirements|constraints)[^/]*(\/[^/]*)?\.(txt|in)/,
    /go\.(mod|sum|work|work\.sum)|Cargo\.toml|pom\.xml|gradle\.properties|Gemfile|composer\.json|Makefile/,
    /[^/]+\.(lock|lockfile|patch|prisma|tgz|whl|gradle|gradle\.kts|gemspec)/,
  ]
    .map((part) => part.source)
    .join('|')})$`,
);
const INSTALL_SCRIPT = /"(?:(?:pre|post)?(?:install|prepare))"\s*:\s*"((?:[^"\\]|\\.)*)"/g;
const LOCAL_PACKAGE = /"file:([^"]+)"/g;

/** The paths that a command's words would be. */
function pathsIn(command: string, folder: string): string[] {
  return command.split(/[\s"'\\=;&|<>()]+/).map((word) => posix.join(folder, word));
}

/**
 * The tracked files that a setup is taken to read: the usual ones, those that its commands and the packages' install
 * scripts name, and those of `file:` packages.
 */
export function inputsOf(tracked: string[], commands: string[], read: (path: string) => string): string[] {
  const named = new Set(commands.flatMap((command) => pathsIn(command, '.')));
  const folders = new Set<string>();
  for (const path of tracked.filter((each) => posix.basename(each) === 'package.json')) {
    const [text, folder] = [read(path), posix.dirname(path)];
    for (const [, script = ''] of text.matchAll(INSTALL_SCRIPT))
      for (const file of pathsIn(script, folder)) named.add(file);
    for (const [, target = ''] of text.matchAll(LOCAL_PACKAGE)) folders.add(posix.join(folder, target, '/'));
  }
  const local = [...folders];
  return tracked.filter(
    (path) => ALWAYS.test(path) || named.has(path) || local.some((folder) => path.startsWith(folder)),
  );
}
