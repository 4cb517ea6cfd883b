import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isWithin, pathFolders } from '../../shared/host-paths.ts';
import { findProgram } from '../programs.ts';

/** An installation on the host. Only its listed parts are shown, so settings kept beside them are not. */
export interface Toolchain {
  root: string;
  parts: string[];
  /** The part that goes on PATH. */
  bin?: string;
  /** The variable that names its root. */
  variable?: string;
}

const PREFIX = ['bin', 'lib', 'lib64', 'libexec', 'include'];

/** Programs that live in `<root>/bin`, with a file that shows the root to be theirs. */
const PROGRAMS: (Omit<Toolchain, 'root'> & { program: string; sign: string })[] = [
  { program: 'python3', sign: 'include', parts: PREFIX },
  { program: 'ruby', sign: 'lib/ruby', parts: PREFIX },
  { program: 'java', sign: 'release', parts: [...PREFIX, 'conf', 'jmods', 'jre', 'release'], variable: 'JAVA_HOME' },
  { program: 'mvn', sign: 'boot', parts: ['bin', 'boot', 'lib'] },
  { program: 'gradle', sign: 'lib/plugins', parts: ['bin', 'lib'] },
  { program: 'go', sign: 'pkg/tool', parts: ['bin', 'lib', 'pkg', 'src', 'go.env', 'VERSION'] },
  { program: 'pnpm', sign: 'dist/pnpm.cjs', parts: ['bin', 'dist', 'package.json'] },
  { program: 'yarn', sign: 'lib/cli.js', parts: ['bin', 'lib', 'package.json'] },
];

/** Programs that are one file, wherever they are. */
const SINGLE_FILES = ['bun', 'deno', 'uv', 'uvx'];

export function realPath(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}

/** Whether a prefix holds the user's own things as well as a toolchain. */
function isPersonal(root: string): boolean {
  const home = realPath(homedir());
  return isWithin(home, root) || root === join(home, '.local');
}

/** Stores whose programs need libraries from elsewhere in the store. */
function storeOf(program: string): Toolchain[] {
  const brew = /^(.*)\/Cellar\//.exec(program)?.[1];
  if (brew) return [{ root: brew, parts: ['Cellar', 'opt', 'lib', 'bin'], bin: 'bin' }];
  if (isWithin(program, '/nix/store')) return [{ root: '/nix', parts: ['store'] }];
  return isWithin(program, '/snap') ? [{ root: '/', parts: ['snap'] }] : [];
}

/** The Node that runs this code. nvm, fnm, Volta, asdf and mise all end at its real path. */
function node(): Toolchain[] {
  const program = realPath(process.execPath);
  const root = dirname(dirname(program));
  const own = !isPersonal(root) && ['include/node', 'lib/node_modules'].some((sign) => existsSync(join(root, sign)));
  return [
    ...storeOf(program),
    own ? { root, parts: PREFIX, bin: 'bin' } : { root, parts: ['lib/node_modules/npm'] },
    { root: dirname(program), parts: [basename(program)] },
  ];
}

function prefixes(): Toolchain[] {
  return PROGRAMS.flatMap(({ program, sign, ...toolchain }) => {
    const home = toolchain.variable && process.env[toolchain.variable];
    const found = (home && findProgram(join(home, 'bin', program))) || findProgram(program);
    if (!found) return [];
    const real = realPath(found);
    const root = dirname(dirname(real));
    if (isPersonal(root) || !existsSync(join(root, sign))) return [];
    return [...storeOf(real), { ...toolchain, root, bin: 'bin' }];
  });
}

/** pyenv and its siblings, whose shims choose a version each time that they run. */
function shimmed(): Toolchain[] {
  return pathFolders().flatMap((folder) => {
    const root = realPath(dirname(folder));
    if (basename(folder) !== 'shims' || !existsSync(join(root, 'versions')) || isPersonal(root)) return [];
    const parts = ['shims', 'versions', 'version', 'bin', 'libexec', 'plugins', 'pyenv.d', 'rbenv.d'];
    return [{ root, parts, bin: 'shims' }];
  });
}

function rustup(): Toolchain[] {
  const program = findProgram('rustup');
  if (!program) return [];
  const root = realPath(dirname(dirname(program)));
  const home = realPath(process.env.RUSTUP_HOME || join(homedir(), '.rustup'));
  return [
    ...(isPersonal(root) ? [] : [{ root, parts: ['bin'], bin: 'bin' }]),
    { root: home, parts: ['toolchains', 'settings.toml'], variable: 'RUSTUP_HOME' },
  ];
}

/** The toolchains that the user's PATH leads to, and the programs to link into one folder ahead of them. */
export function hostToolchains(): { toolchains: Toolchain[]; links: Record<string, string> } {
  const links: Record<string, string> = { node: realPath(process.execPath) };
  const toolchains = [...node(), ...shimmed(), ...prefixes(), ...rustup()];
  for (const name of [...SINGLE_FILES, 'npm', 'npx', 'pnpm', 'yarn']) {
    const found = findProgram(join(dirname(process.execPath), name)) ?? findProgram(name);
    if (!found) continue;
    const real = realPath(found);
    if (SINGLE_FILES.includes(name)) {
      // Anything else is a version manager's stand-in, which does not work without the manager.
      if (basename(real) !== name || basename(dirname(real)) === 'shims') continue;
      toolchains.push({ root: dirname(real), parts: [name] });
    }
    links[name] = real;
  }
  return { toolchains, links };
}

/** Files inside toolchains that may hold a registry's password. */
export function credentialFiles(toolchains: Toolchain[]): string[] {
  const inPrefix = ['lib/node_modules/npm/npmrc', 'etc/npmrc', 'pip.conf', 'conf/management/jmxremote.password'];
  const cargo = ['credentials', 'credentials.toml', 'config', 'config.toml'];
  return toolchains.flatMap(({ root, parts }) => {
    const versions = parts.includes('versions') ? readdirSync(join(root, 'versions')) : [];
    const roots = [root, ...versions.map((version) => join(root, 'versions', version))];
    const names = existsSync(join(root, 'bin/cargo')) ? [...inPrefix, ...cargo] : inPrefix;
    return roots.flatMap((prefix) => names.map((name) => join(prefix, name)));
  });
}
