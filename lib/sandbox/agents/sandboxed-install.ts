import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeLauncher } from '../backends/bubblewrap/launcher.ts';
import type { Engine, Plan } from '../backends/types.ts';
import { readBuildSettings } from '../image/build-settings.ts';
import { buildFailed } from '../image/failures.ts';
import { programOf } from '../image/layer.ts';
import { streamEngine } from '../image/stream.ts';
import { readTemplate } from '../package-files.ts';
import type { Operation } from '../progress.ts';
import { SandboxError } from '../shared/errors.ts';
import { hostUser } from '../shared/host-paths.ts';
import { makePrivateFolder } from '../state/home.ts';
import type { AgentDefinition } from './definition.ts';
import { prefixOf } from './install.ts';

const NAME_SERVICE = ['/etc/resolv.conf', '/etc/hosts'];

/**
 * Runs an install script as an image's build would: with the network and the host's CAs, proxy and registries, but
 * with none of the user's files, and able to write only `folder`.
 */
export async function installInto(
  folder: string,
  engine: Engine,
  agent: AgentDefinition,
  script: string,
  operation: Operation,
): Promise<void> {
  operation.onProgress?.({ type: 'step', message: `Installing ${agent.title}` });
  const scratch = `${folder}.build`;
  const mount = (source: string, target: string, readOnly: boolean): Plan['mounts'][number] => ({
    source,
    target,
    readOnly,
    ours: false,
  });
  try {
    const resolver = join(makePrivateFolder(scratch), 'resolver');
    writeFileSync(resolver, 'hosts: files dns\n');
    const plan: Plan = {
      name: 'install',
      hostname: 'install',
      folder: scratch,
      command: ['sh'],
      limits: {},
      shmBytes: 2 ** 26,
      env: {},
      labels: {},
      relabel: false,
      user: hostUser(),
      mounts: [
        mount(folder, prefixOf(agent), false),
        // On disk, since npm's cache for one agent takes hundreds of megabytes.
        mount(makePrivateFolder(join(scratch, 'tmp')), '/tmp', false),
        ...NAME_SERVICE.filter(existsSync).map((path) => mount(path, path, true)),
        mount(resolver, '/etc/nsswitch.conf', true),
      ],
    };
    const [shell = '', launcher = ''] = writeLauncher(engine, plan, scratch, ['--share-net']);
    const settings = await readBuildSettings();
    const prelude = `${readTemplate('image/enter.sh')}\nexport HOME="$TMPDIR"\nclean_up() { :; }`;
    const input = programOf({ recipe: { standard: false, prelude }, settings }, { name: agent.title, script });
    const options = { ...operation, input, secrets: settings.secrets };
    const log = await streamEngine({ ...engine, binary: shell }, [join(scratch, launcher)], options);
    if (!log) return;
    const { hint } = buildFailed(agent.title, log, 'Mend what the log names, or take the agent out of `tools`.');
    throw new SandboxError('AGENT_INSTALL_FAILED', `${agent.title} could not be installed:\n${log}`, hint);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
