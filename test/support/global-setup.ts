import { MACHINE_VARIABLE, machine, type TestEngine } from './machine.ts';
import { startMachine } from './start.ts';
import { makeWorld } from './world.ts';

/**
 * With NODE_EXTRA_CA_CERTS, Node parses every authority as it starts, which more than doubles the cost of each of the
 * tests' thousands of processes. OpenSSL's own variable gives the same trust, and is read at the first connection.
 */
function trustLazily(): void {
  const { env, ...rest } = machine();
  const { NODE_EXTRA_CA_CERTS: file, ...others } = env;
  if (!file || file !== (env.SSL_CERT_FILE ?? '/etc/ssl/certs/ca-certificates.crt')) return;
  const lazy = { ...others, SSL_CERT_FILE: file, NODE_OPTIONS: '--use-openssl-ca' };
  process.env[MACHINE_VARIABLE] = JSON.stringify({ ...rest, env: lazy });
}

/** Worlds share no lock, so two files would each build the default image, and move its tag under the other. */
async function buildDefaultImage(engine: TestEngine): Promise<void> {
  const world = makeWorld(engine);
  await world.repo();
  // A failure is for the tests to report.
  await world.ai(['sandbox', 'create', 'first']);
  await world.cleanup();
}

export default async function setup(): Promise<() => Promise<void>> {
  const stop = await startMachine();
  trustLazily();
  const withImages = machine().engines.filter(({ backend }) => backend !== 'bubblewrap');
  if (process.env.CI) await Promise.all(withImages.map(buildDefaultImage));
  return stop;
}
