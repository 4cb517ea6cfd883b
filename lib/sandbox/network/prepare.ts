import { resolveRuntimes } from '../../runtimes/index.ts';
import type { Runtime } from '../../runtimes/types.ts';
import { resolveAgents } from '../agents/resolve.ts';
import { fileIdentity, remembered } from '../backends/probe-cache.ts';
import type { Contribution } from '../features.ts';
import { certificateSources, hostCertificates } from '../host/certificates.ts';
import { registriesIn } from '../host/npm.ts';
import { type Npmrc, readNpmrc } from '../host/npmrc.ts';
import { runtimeHosts, runtimeSettings, toolRegistries } from '../host/runtime-hosts.ts';
import { controlMount } from '../lifecycle/control-files.ts';
import { type BaseRecord, foldersOf } from '../records/record.ts';
import { namesIn, SandboxError } from '../shared/errors.ts';
import { INSIDE } from '../shared/layout.ts';
import { isLoopback } from './address.ts';
import { portOf } from './company-proxy.ts';
import { type Defaults, PROXY_PORT, writeDefaults } from './defaults.ts';
import { trustVariables } from './dial.ts';
import { hasCredential, userRegistries } from './npm-access.ts';
import { writeNpmrc } from './npmrc-inside.ts';

const PROXY = `http://127.0.0.1:${PROXY_PORT}`;
const NO_PROXY = 'localhost,127.0.0.1,::1,0.0.0.0';
const CA_FILE = `${INSIDE.control}/ca.pem`;
const CA_VARIABLES = [
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'REQUESTS_CA_BUNDLE',
  'PIP_CERT',
  'AWS_CA_BUNDLE',
];
/** Where an administrator adds to the system's bundle. */
const ANCHORS = ['/usr/local/share/ca-certificates', '/etc/pki/ca-trust/source/anchors'];

/** Only Docker lets a process with no capabilities listen on a low port. */
function canListen({ engine }: BaseRecord, port: number): boolean {
  return port !== PROXY_PORT && (port >= 1024 || engine.backend === 'docker');
}

function checkHostPorts(record: BaseRecord): void {
  const { mode, host_ports } = record.config.network;
  const port = host_ports.find((each) => !canListen(record, each));
  if (mode === 'none' || port === undefined) return;
  const why = port === PROXY_PORT ? "it is the proxy's" : `${record.engine.backend} keeps ports below 1024 closed`;
  const hint = 'Serve it on another port of the host, and name that in network.host_ports.';
  throw new SandboxError('BAD_HOST_PORT', `Port ${port} cannot be opened inside: ${why}.`, hint);
}

async function findDefaults(record: BaseRecord, runtimes: Runtime[]): Promise<Defaults> {
  const agents = resolveAgents(record.config).flatMap(({ hosts }) => hosts);
  const families = runtimes.map(({ family }) => family);
  const ofNpm = userRegistries(process.env, record.repo.root);
  const registries = [...ofNpm, ...toolRegistries(families, process.env)];
  const mirrors = runtimes.length > 0 ? await runtimeHosts(runtimes) : [];
  const standard = runtimes.flatMap((runtime) => runtime.hosts({ npm: [], env: {}, read: () => undefined }));
  const origins = (wanted: typeof registries): string[] => [...new Set(wanted.map(({ url }) => url.origin))];
  return {
    allow: [...agents, ...mirrors],
    allowPrivate: [...mirrors.filter((host) => !standard.includes(host)), ...origins(ofNpm)],
    authenticated: origins(registries.filter(hasCredential)),
    local: origins(registries.filter(({ url }) => isLoopback(url.hostname) && canListen(record, portOf(url)))),
    families,
  };
}

function hasPrivateAuthority(npm: Npmrc): boolean {
  const added = ANCHORS.some((folder) => namesIn(folder).length > 0);
  return added || trustVariables(process.env).length > 0 || Boolean(npm.cafile || npm.ca);
}

function rememberedCertificates(): Promise<string> {
  const { files, text } = certificateSources(process.env);
  return remembered('certificates', [process.version, files.map(fileIdentity), text], async () => hostCertificates());
}

/** Writes what a sandbox's programs need to use the proxy, and gives the variables that point them at it. */
export async function prepareNetwork(record: BaseRecord): Promise<Contribution> {
  checkHostPorts(record);
  const runtimes = resolveRuntimes(record.config.runtimes, record.repo.root ?? record.repo.commonDir);
  const defaults = await findDefaults(record, runtimes);
  writeDefaults(record, defaults);
  const npm = readNpmrc();
  writeNpmrc(npm, foldersOf(record));

  const standsIn = defaults.authenticated.some((origin) => origin.startsWith('https:'));
  const ours = standsIn ? (await (await import('./authority.ts')).authority()).certificate : '';
  const certificates = (await rememberedCertificates()) + ours;
  const access = { proxy: new URL(PROXY), certificates, caFile: CA_FILE, folder: INSIDE.control };
  const tools = await runtimeSettings(runtimes, access);

  const registry = registriesIn(npm).find(({ scope }) => !scope);
  // Reading the file slows each start of Node, so it is named only where Node's own list would not do.
  const caVariables = [
    ...CA_VARIABLES,
    ...(standsIn || hasPrivateAuthority(npm) ? ['NODE_EXTRA_CA_CERTS', 'DENO_CERT'] : []),
  ];
  return {
    network: record.config.network.mode === 'full',
    mounts: Object.entries(tools.places).map(([name, target]) => controlMount(record, name, target)),
    files: { ...tools.files, 'ca.pem': certificates },
    env: {
      HTTP_PROXY: PROXY,
      HTTPS_PROXY: PROXY,
      NO_PROXY,
      http_proxy: PROXY,
      https_proxy: PROXY,
      no_proxy: NO_PROXY,
      ...Object.fromEntries(caVariables.map((name) => [name, CA_FILE])),
      ...(registry && { COREPACK_NPM_REGISTRY: registry.url.replace(/\/$/, '') }),
      // Node 22 knows this too, but then prints a warning at each start.
      ...(runtimes.some(({ name }) => name === 'node24') && { NODE_USE_ENV_PROXY: '1' }),
      ...tools.env,
    },
  };
}
