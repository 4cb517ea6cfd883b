import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

const folder = join(import.meta.dirname, 'peers');

export function peerFile(path: string): string {
  return join(folder, 'node_modules', path);
}

/** Returns their names and versions. */
export async function installPeers(): Promise<string[]> {
  await execa('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--no-audit'], { cwd: folder });
  const { dependencies } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return Object.entries(dependencies).map(([name, version]) => `\`${name}\` ${version}`);
}
