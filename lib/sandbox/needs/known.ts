/** What an npm package needs besides the registry. */
export interface Need {
  /** The package, as a lockfile names it. */
  name: string;
  /** Where it downloads its binaries from. */
  hosts: string[];
  /** Debian's names. A browser's package is the surest way to get all of its libraries. */
  packages: string[];
}

const BROWSER = ['chromium', 'fonts-liberation'];
const GITHUB_RELEASES = ['github.com', 'release-assets.githubusercontent.com'];

const KNOWN: Need[] = [
  { name: 'playwright', hosts: ['cdn.playwright.dev', 'playwright.download.prss.microsoft.com'], packages: BROWSER },
  { name: 'puppeteer', hosts: ['storage.googleapis.com'], packages: BROWSER },
  {
    name: 'cypress',
    hosts: ['download.cypress.io', 'cdn.cypress.io'],
    packages: [...BROWSER, 'xvfb', 'xauth', 'libnotify4', 'libxss1', 'libxtst6'],
  },
  { name: 'electron', hosts: GITHUB_RELEASES, packages: [...BROWSER, 'xvfb', 'xauth'] },
  { name: '@prisma/engines', hosts: ['binaries.prisma.sh'], packages: ['openssl'] },
  { name: 'better-sqlite3', hosts: GITHUB_RELEASES, packages: [] },
  { name: 'mongodb-memory-server', hosts: ['fastdl.mongodb.org'], packages: ['libcurl4'] },
];

/** Gradle's server sends it there for Gradle itself. */
export const GRADLE_WRAPPER: Need = { name: 'gradlew', hosts: GITHUB_RELEASES, packages: [] };

/** The known packages that the text of an npm, pnpm, yarn or bun lockfile installs. */
export function needsIn(lockfile: string): Need[] {
  // npm keys an installed package by its folder, and the others by its name and version.
  return KNOWN.filter(({ name }) =>
    new RegExp(`node_modules/${name}"|(^|[\\s"'])/?${name}@(npm:)?[\\d^~]`).test(lockfile),
  );
}
