import { existsSync, lstatSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isWithin, pathFolders } from '../../shared/host-paths.ts';
import { INSIDE } from '../../shared/layout.ts';
import { digest } from '../../state/hash.ts';
import { statePath } from '../../state/home.ts';
import { fileIdentity } from '../probe-cache.ts';
import type { Plan } from '../types.ts';
import { credentialFiles, hostToolchains, realPath } from './toolchains.ts';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];
const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
/** Settings and projects that people keep among the system's files. */
const PRIVATE = ['/usr/etc', '/usr/local/etc', '/usr/src', '/usr/local/src', '/usr/local/var'];
/** What programs need of /etc. Nothing else in it is shown. */
const ETC =
  /^(alternatives|ca-certificates|crypto-policies|fonts|inputrc|java.*|ld\.so\..*|ld-musl.*|localtime|mime\.types|os-release|protocols|python3.*|services|terminfo|timezone)$/;
const CERTIFICATES = [
  ...['certs', 'cert.pem', 'ca-bundle.pem', 'openssl.cnf'].map((name) => `/etc/ssl/${name}`),
  ...['ca-trust', 'java', 'tls/certs', 'tls/cert.pem', 'tls/openssl.cnf'].map((name) => `/etc/pki/${name}`),
  '/var/lib/ca-certificates',
];
/** Debian's Maven does not start without these. Its settings.xml stays out, since it may hold passwords. */
const MAVEN = ['/etc/maven/m2.conf', '/etc/maven/logging'];
/** Holds links to single programs, and toolchains whose own path the plan uses. */
const HOST = '/opt/host';

/** Keeps a link into /usr a link: the time zone's name is read from where /etc/localtime points. */
function show(path: string): string[] {
  if (!existsSync(path)) return [];
  const linked = lstatSync(path).isSymbolicLink() && isWithin(realPath(path), '/usr');
  return linked ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path];
}

/**
 * The flags that show the host's programs, read-only and without its secrets, and the variables that find them.
 * `emptyFile` is mounted over what must not be read.
 */
export function hostView(plan: Plan, emptyFile: string): NonNullable<Plan['hostView']> {
  const { toolchains, links } = hostToolchains();
  const inside = (path: string): string =>
    plan.mounts.some(({ target }) => isWithin(path, target)) ? join(HOST, 'root', path) : path;
  const etc = readdirSync('/etc').filter((name) => ETC.test(name));
  const system = [...SYSTEM, ...etc.map((name) => `/etc/${name}`), ...CERTIFICATES, ...MAVEN];
  const flags = system.flatMap(show);

  const inSystem = (path: string): boolean => SYSTEM.some((folder) => isWithin(path, folder));
  const secluded = [...PRIVATE, homedir(), statePath()].filter(existsSync).map(realPath);
  const hidden = [...new Set(secluded)].filter(
    (path) => inSystem(path) && !SYSTEM_PATH.some((bin) => isWithin(bin, path)),
  );
  flags.push(...hidden.flatMap((path) => ['--tmpfs', path]));

  const shown: string[] = [];
  const isShown = (path: string): boolean =>
    shown.some((folder) => isWithin(path, folder)) ||
    (inSystem(path) && !hidden.some((folder) => isWithin(path, folder)));
  for (const path of toolchains.flatMap(({ root, parts }) => parts.map((part) => join(root, part)))) {
    if (isShown(path) || !existsSync(path)) continue;
    shown.push(path);
    flags.push('--ro-bind', path, inside(path));
  }
  const masked = [...new Set(credentialFiles(toolchains).filter(existsSync).map(realPath))].filter(
    (path) => isShown(path) && statSync(path).isFile(),
  );
  flags.push(...masked.flatMap((path) => ['--ro-bind', emptyFile, inside(path)]));
  for (const [name, path] of Object.entries(links)) {
    if (isShown(path)) flags.push('--symlink', inside(path), join(HOST, 'bin', name));
  }

  const bins = toolchains.flatMap(({ root, bin }) => (bin ? [join(root, bin)] : []));
  const folders = [...bins, ...pathFolders().filter(isShown)].filter((folder) => !SYSTEM_PATH.includes(folder));
  const agents = plan.mounts.flatMap(({ target }) => (isWithin(target, INSIDE.agents) ? join(target, 'bin') : []));
  const env: Record<string, string> = {
    PATH: [...new Set([join(HOST, 'bin'), ...agents, ...folders.map(inside), ...SYSTEM_PATH])].join(':'),
  };
  for (const { root, variable } of toolchains) if (variable) env[variable] = inside(root);
  return { flags, env, identity: digest([...system, ...shown, ...masked].map(fileIdentity)) };
}
