import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, resolve } from 'node:path';
import type { Engine, Mount } from '../backends/types.ts';
import { SandboxError } from '../shared/errors.ts';
import { expandHome, homeOf, isWithin, spellingsOf } from '../shared/host-paths.ts';
import { INSIDE } from '../shared/layout.ts';
import { printable } from '../shared/text.ts';
import { statePath } from '../state/home.ts';

/** A mount that a caller or a settings file asks for. */
export interface WantedMount {
  /** What its problems are reported under. */
  label: string;
  source: string;
  target: string;
  writable?: boolean;
  /** Set where a single file will not do. */
  folder?: boolean;
  /** Set for the one mount that may take /workspace. */
  workspace?: boolean;
}

/** A place that does not exist yet may come to, behind a link further up. */
function spellingsToCome(path: string): string[] {
  if (existsSync(path) || dirname(path) === path) return spellingsOf(path);
  return spellingsToCome(dirname(path)).map((folder) => join(folder, basename(path)));
}

const KERNEL = ['/proc', '/sys', '/dev'];
/** Nothing is mounted in these, or over them. */
const CLOSED = [...KERNEL, '/agent-infra', '/opt/agent-infra', '/opt/host', '/share', INSIDE.run, INSIDE.workspace];
/** The sandbox could not start with these hidden. */
const NEEDED = [INSIDE.home, '/etc/passwd', '/etc/group', '/usr/bin', '/usr/lib', '/usr/local/bin', '/bin', '/lib'];

/** Where engines listen. Whoever reaches one of these is root on the engine's machine, even through a read-only mount. */
function engineSockets(engine: Pick<Engine, 'env'> | undefined): string[] {
  const { env } = process;
  const urls = [engine?.env ?? {}, env].flatMap(({ DOCKER_HOST, CONTAINER_HOST }) => [DOCKER_HOST, CONTAINER_HOST]);
  const runtime = ['/run', '/var/run', env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`];
  const system = ['docker.sock', 'docker', 'podman', 'containerd', 'crio', 'buildkit', 'k3s'];
  const personal = ['.docker/run', '.docker/desktop', '.colima', '.lima', '.orbstack/run', '.rd/docker.sock'];
  return [
    ...urls.flatMap((url) => (url?.startsWith('unix:') ? url.replace(/^unix:(\/\/)?/, '') : [])),
    ...runtime.flatMap((folder) => system.map((name) => join(folder, name))),
    ...[...personal, '.local/share/containers/podman/machine'].map((name) => join(homeOf(env), name)),
  ].flatMap(spellingsToCome);
}

const overlap = (a: string, b: string): boolean => isWithin(a, b) || isWithin(b, a);

function sourceProblem(real: string, { folder }: WantedMount, sockets: string[]): string | undefined {
  const state = spellingsToCome(statePath()).find((path) => overlap(real, path));
  if (state) return `${isWithin(real, state) ? 'is in' : 'contains'} agent-infra's state folder, ${state}`;
  const socket = sockets.find((path) => overlap(real, path));
  if (socket) return `${isWithin(real, socket) ? 'is' : `contains ${socket}, which is`} where an engine listens`;
  if (KERNEL.some((path) => isWithin(real, path)) && !isWithin(real, '/dev/shm')) return "is the kernel's own";
  const stat = statSync(real);
  if (stat.isDirectory()) return undefined;
  if (folder) return 'is not a folder';
  return stat.isFile() ? undefined : 'is a socket, a pipe or a device';
}

/** Why nothing can be mounted at the last of these normalised paths, given those before it. */
function targetProblem(target: string, earlier: string[]): string | undefined {
  if (!target.startsWith('/') || /\p{Cc}/u.test(target)) return 'must be an absolute path on one line';
  const taken = CLOSED.find((path) => overlap(target, path)) ?? NEEDED.find((path) => isWithin(path, target));
  if (taken) return `clashes with ${taken}, which is the sandbox's own`;
  const other = earlier.find((path) => overlap(target, path));
  if (other) return other === target ? 'is the target of another mount' : `overlaps ${other}, another mount's target`;
  return undefined;
}

/** Gives the mounts, by their sources' real paths. Throws INVALID_MOUNTS with every problem, and those `found` before. */
export function checkMounts(wanted: WantedMount[], engine?: Pick<Engine, 'env'>, found: string[] = []): Mount[] {
  const problems = [...found];
  const sockets = wanted.length > 0 ? engineSockets(engine) : [];
  const pathOf = ({ source }: WantedMount): string => resolve(expandHome(source, process.env));
  const writable = wanted.filter((mount) => mount.writable).map((mount) => spellingsOf(pathOf(mount)));
  const targets: string[] = [];
  const mounts = wanted.map((mount): Mount => {
    const report = (path: string, problem?: string): unknown =>
      problem && problems.push(`${mount.label}: ${path} ${problem}`);
    const path = pathOf(mount);
    const target = posix.normalize(mount.target).replace(/(?<=.)\/$/, '');
    const clash = mount.workspace ? undefined : targetProblem(target, targets);
    if (clash) report(target, clash);
    else targets.push(target);
    let source = path;
    try {
      source = realpathSync.native(path);
      // An earlier sandbox over the outer folder may have left that link.
      const outer = writable.find((names) => names.some((name) => isWithin(path, name)));
      const escapes = outer && !outer.some((name) => isWithin(source, name));
      report(path, escapes ? 'is a link out of a writable mount' : sourceProblem(source, mount, sockets));
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      report(path, code === 'ENOENT' || code === 'ENOTDIR' ? 'does not exist' : `cannot be opened (${code})`);
    }
    return { source, target, readOnly: !mount.writable, ours: false };
  });
  if (problems.length === 0) return mounts;
  const lines = problems.map((problem) => printable(problem.slice(0, 1000)));
  const hint = 'Correct each one. In place of a folder that holds too much, name one further down.';
  throw new SandboxError('INVALID_MOUNTS', ['These cannot be mounted:', ...lines].join('\n  '), hint);
}
