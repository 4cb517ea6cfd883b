import { findProgram } from '../backends/programs.ts';

interface PackageManager {
  /** To run first, where the package lists may be missing or old. */
  refresh?: string[];
  install: string[];
}

const MANAGERS: Record<string, PackageManager> = {
  'apt-get': { refresh: ['update'], install: ['install', '-y'] },
  dnf: { install: ['install', '-y'] },
  yum: { install: ['install', '-y'] },
  zypper: { install: ['--non-interactive', 'install'] },
  pacman: { install: ['-S', '--needed', '--noconfirm'] },
  apk: { install: ['add'] },
};

/** Gives `undefined` where the user has no way to become root. */
export function asRoot(commands: string[][]): string[][] | undefined {
  if (process.getuid?.() === 0) return commands;
  const helper = ['sudo', 'doas'].find(findProgram);
  return helper ? commands.map((command) => [helper, ...command]) : undefined;
}

/** The commands that install a backend with the system's package manager, if it is one that is known. */
export function installCommands(program: 'bubblewrap' | 'podman'): string[][] | undefined {
  const found = Object.entries(MANAGERS).find(([name]) => findProgram(name));
  if (!found || process.platform !== 'linux') return undefined;
  const [manager, { refresh, install }] = found;
  // Debian's Podman only recommends its init and what it needs to run without root.
  const extras = program === 'podman' && manager === 'apt-get' ? ['catatonit', 'uidmap'] : [];
  return asRoot([...(refresh ? [[manager, ...refresh]] : []), [manager, ...install, program, ...extras]]);
}
