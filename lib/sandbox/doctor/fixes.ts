import { realpathSync } from 'node:fs';
import { candidates, type EngineSettings, tryEngine } from '../backends/choose.ts';
import { colimaCommand, colimaProfile } from '../backends/colima.ts';
import { PROBE_TIMEOUT_MS } from '../backends/probe-cache.ts';
import { findProgram } from '../backends/programs.ts';
import type { BackendName } from '../backends/types.ts';
import { SandboxError } from '../shared/errors.ts';
import { run } from '../shared/run.ts';
import { records, shellLine } from '../shared/text.ts';
import { asRoot, installCommands } from './packages.ts';

export interface Fix {
  description: string;
  /** To run in order, each without a shell. */
  commands: string[][];
  /** Set where it relaxes the machine's own security, which takes a person's answer and not `--yes`. */
  relaxesSecurity?: boolean;
}

/** The code of the error that each backend failed with. */
export type Failures = Partial<Record<BackendName, string>>;

async function startColima(): Promise<Fix | undefined> {
  const colima = findProgram('colima');
  const { DOCKER_HOST } = process.env;
  const wanted = DOCKER_HOST ? colimaProfile({ env: { DOCKER_HOST } }) : undefined;
  // Colima selects its own context when it starts, but DOCKER_HOST overrules that.
  if (!colima || (DOCKER_HOST && !wanted)) return undefined;
  let profiles: { name: string; status: string }[];
  try {
    const { stdout } = await run(colima, ['list', '--json'], { timeoutMs: PROBE_TIMEOUT_MS });
    profiles = records(stdout).map((line) => JSON.parse(line));
  } catch {
    // A Colima that cannot list its VMs will not start one.
    return undefined;
  }
  const name = wanted ?? (profiles.find((each) => each.name === 'default') ?? profiles[0])?.name ?? 'default';
  if (profiles.some((each) => each.name === name && each.status === 'Running')) return undefined;
  return { description: 'Start Colima', commands: [colimaCommand('start', name)] };
}

function installColima(): Fix | undefined {
  if (process.platform !== 'darwin' || !findProgram('brew')) return undefined;
  const commands = [['brew', 'install', 'colima', 'docker'], colimaCommand('start', 'default')];
  return { description: 'Install Colima and the Docker client, and start Colima', commands };
}

function install(program: 'bubblewrap' | 'podman'): Fix | undefined {
  const commands = installCommands(program);
  return commands && { description: `Install ${program}`, commands };
}

function appArmorProfile(): Fix | undefined {
  const found = findProgram('bwrap');
  const bwrap = found && realpathSync(found);
  // A profile goes with a path, so it must be one at which only root can put a program.
  if (!bwrap || !/^\/usr\/[\w/-]+$/.test(bwrap)) return undefined;
  const file = '/etc/apparmor.d/agent-infra-bwrap';
  const profile = `abi <abi/4.0>, profile agent-infra-bwrap ${bwrap} flags=(unconfined) { userns, }`;
  const commands = asRoot([
    ['sh', '-c', `echo "${profile}" > ${file}`],
    ['apparmor_parser', '--replace', file],
  ]);
  const description = "Add an AppArmor profile that lets this machine's users make user namespaces with bwrap";
  return commands && { description, commands, relaxesSecurity: true };
}

/** What would make one of the failed backends work, best first. */
export async function fixesFor({ docker, podman, bubblewrap }: Failures): Promise<Fix[]> {
  const blocked = bubblewrap === 'APPARMOR_REFUSED';
  const fixes = [
    docker === 'ENGINE_DOWN' && (await startColima()),
    docker === 'ENGINE_MISSING' && installColima(),
    bubblewrap === 'ENGINE_MISSING' && install('bubblewrap'),
    podman === 'ENGINE_MISSING' && bubblewrap !== 'ENGINE_MISSING' && install('podman'),
    blocked && appArmorProfile(),
  ];
  return fixes.flatMap((fix) => fix || []);
}

/** Ways to get a backend that the settings allow, best first. Empty where one works, or no way is known. */
export async function findFixes(config: EngineSettings): Promise<Fix[]> {
  const failures: Failures = {};
  for (const backend of candidates(config)) {
    const found = await tryEngine(backend, config);
    if (!(found instanceof SandboxError)) return [];
    failures[backend] = found.code;
  }
  return fixesFor(failures);
}

export function fixLine({ commands }: Fix): string {
  return commands.map(shellLine).join(' && ');
}
