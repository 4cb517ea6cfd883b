import { posix } from 'node:path';
import * as v from 'valibot';
import { named, setting, table } from '../setting.ts';
import { argument, flag, list, numeric, set, text, variableName } from '../values.ts';

const MAX_SECONDS = 2_000_000;
const MOUNT = 'must be { source = "/on/the/host", target = "/inside" }, with `writable = true` if it may be changed';

const mount = v.strictObject(
  {
    // A relative one would change its meaning with the folder that a later start is run from.
    source: v.pipe(text, v.regex(/^(\/|~(\/|$))/, 'must be an absolute path, or start with "~/"')),
    target: v.pipe(
      text,
      v.startsWith('/', 'must be an absolute path'),
      v.transform((path) => posix.resolve(path)),
    ),
    writable: v.optional(flag),
  },
  MOUNT,
);

const seconds = numeric('must be a number of seconds above zero, and under 23 days', (n) => n > 0 && n <= MAX_SECONDS);

/** Never a path, which Podman would run, nor a form such as `container:other`. */
const engineName = v.pipe(text, v.regex(/^[A-Za-z0-9][\w.-]{0,127}$/, 'must be a name that the engine knows'));

export const policy = table({
  mounts: setting(list(mount), {
    default: [],
    trust: (value) => value.length > 0,
    risk: 'shows the sandbox these files of yours',
  }),
  read_only_root: setting(flag, {
    default: false,
    trust: (value, own) => !value && own === true,
    risk: 'undoes your read-only root file system',
  }),
  read_only_workspace: setting(flag, {
    default: false,
    trust: (value, own) => !value && own === true,
    risk: 'undoes your read-only workspace',
  }),
  env_allowlist: setting(
    set(v.pipe(variableName, v.regex(/^(?!(?:HOME|PATH|AGENT_INFRA_\w*)$)/, 'cannot be HOME, PATH or AGENT_INFRA_*'))),
    {
      default: [],
      trust: (value, own) => value.some((name) => !own?.includes(name)),
      risk: 'gives the sandbox the values of these variables of yours',
    },
  ),
  labels: named(setting(argument, { risk: 'labels the container, which programs such as proxies act on' }), {
    pattern: /^(?!agent-infra\.)[A-Za-z0-9][\w./-]{0,127}$/,
    must: 'must be named with letters, digits, ".", "/", "_" and "-", and cannot start with "agent-infra."',
    limit: { count: 100, of: 'labels' },
  }),
  command_timeout: setting(seconds, {
    trust: (value, own) => value > (own ?? value),
    risk: 'lets commands run for longer than you do',
  }),
  ready_timeout: setting(seconds, { default: 80, trust: 'free' }),
  engine_network: setting(engineName, { risk: 'joins this network, which the allowlist does not filter' }),
  oci_runtime: setting(engineName, { risk: 'changes what isolates the sandbox' }),
});
