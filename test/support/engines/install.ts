import { execa } from 'execa';
import { findProgram } from '../environment.ts';
import { isRoot } from '../machine.ts';
import { succeeds } from './client.ts';

/** Programs, each with the Debian package that has it. */
export type Needs = Record<string, string>;

/** Installs the missing programs where apt can be run without a password, and otherwise names them. */
export async function install(needs: Needs): Promise<void> {
  const missing = Object.entries(needs).filter(([program]) => !findProgram(program));
  if (missing.length === 0) return;
  const packages = [...new Set(missing.map(([, name]) => name))];
  if (!findProgram('apt-get') || !(isRoot || (await succeeds(execa('sudo', ['-n', 'true']))))) {
    const programs = missing.map(([program]) => program).join(', ');
    throw new Error(`Install ${programs}. On Debian or Ubuntu: sudo apt-get install ${packages.join(' ')}`);
  }
  console.error(`Installing ${packages.join(', ')} for the tests.`);
  const apt = ['DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', '-o', 'DPkg::Lock::Timeout=300'];
  const run = (...args: string[]): Promise<unknown> =>
    isRoot ? execa('env', [...apt, ...args]) : execa('sudo', ['-n', 'env', ...apt, ...args]);
  // One unreachable third-party source fails the update, but not the installation.
  await succeeds(run('update'));
  await run('install', '--yes', '--no-install-recommends', ...packages);
}
