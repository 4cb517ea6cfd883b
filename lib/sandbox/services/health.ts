import { setTimeout as sleep } from 'node:timers/promises';
import { engineEnv } from '../backends/engine-cli.ts';
import { backendOf } from '../backends/index.ts';
import { execInSandbox } from '../exec/collect.ts';
import type { Operation } from '../progress.ts';
import type { SandboxRecord } from '../records/record.ts';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { plainNodeArgv } from '../shared/layout.ts';
import { run } from '../shared/run.ts';
import { printable } from '../shared/text.ts';
import { isServiceRunning } from './container.ts';
import { serviceInstance } from './names.ts';
import type { Service } from './service.ts';

/** Tries its arguments for a second, and prints the first port that accepts. */
const PROBE = `
const knock = (port) => require('net').connect(port, '127.0.0.1')
  .on('connect', () => { console.log(port); process.exit(); })
  .on('error', () => setTimeout(knock, 50, port));
process.argv.slice(1).forEach((port) => knock(port));
setTimeout(process.exit, 1000);`;
const PROBE_TIMEOUT_MS = 30_000;
const PAUSE_MS = 200;

/** Asked from inside the sandbox, where its programs will ask. */
async function openPort(record: SandboxRecord, ports: number[], { signal }: Operation): Promise<number | undefined> {
  const argv = plainNodeArgv('-e', PROBE, ...ports.map(String));
  const { stdout } = await execInSandbox(record, { argv, signal, timeoutMs: PROBE_TIMEOUT_MS, maxOutputBytes: 64 });
  return ports.find((port) => String(port) === stdout.trim());
}

async function healthProblem(record: SandboxRecord, service: Service, { signal }: Operation): Promise<string> {
  if (!service.health) return '';
  const args = ['exec', serviceInstance(record, service.name).name, ...service.health];
  const timeoutMs = Math.max(service.timeout, 10) * 1000;
  try {
    // Not `engineRun`, which would take a check that hangs for an engine that is down.
    const options = { env: engineEnv(record.engine), signal, timeoutMs, allowFailure: true };
    const { exitCode, stdout, stderr } = await run(record.engine.binary, args, options);
    const words = printable(`${stdout}${stderr}`.trim().slice(-300));
    return exitCode === 0 ? '' : `its health check exits with ${exitCode}${words && ` (${words})`}`;
  } catch (error) {
    if (codeOf(error) !== 'COMMAND_TIMEOUT') throw error;
    return 'its health check does not end';
  }
}

async function failed(record: SandboxRecord, { name }: Service, what: string, hint: string): Promise<SandboxError> {
  const log = await backendOf(record.engine).lastWords(record.engine, serviceInstance(record, name));
  return new SandboxError('SERVICE_FAILED', `The service ${name} ${what}.${log && ` Its log ends:\n${log}`}`, hint);
}

/** Waits until the service answers, and gives its port. */
export async function whenHealthy(
  record: SandboxRecord,
  service: Service,
  operation: Operation,
): Promise<number | undefined> {
  const { name, ports, timeout } = service;
  const deadline = Date.now() + timeout * 1000;
  for (;;) {
    const port = ports.length > 0 ? await openPort(record, ports, operation) : undefined;
    const problem =
      ports.length > 0 && !port
        ? `nothing listens on port ${ports.join(' or ')}`
        : await healthProblem(record, service, operation);
    if (!(await isServiceRunning(record, name))) {
      throw await failed(record, service, 'ended', `Mend [services.${name}] as its log says, and run this again.`);
    }
    if (!problem) return port;
    if (Date.now() > deadline) {
      const hint = `Check \`port\` and \`health\` under [services.${name}], or raise its \`timeout\`.`;
      throw await failed(record, service, `was not ready after ${timeout} s: ${problem}`, hint);
    }
    await sleep(PAUSE_MS, undefined, { signal: operation.signal });
  }
}
