import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The bundles are in `dist`; under the tests this file runs from `lib/sandbox`. */
const root = join(import.meta.dirname, existsSync(join(import.meta.dirname, 'build.json')) ? '..' : '../..');

/** The path of a file that ships in the package. */
export function packageFile(...parts: string[]): string {
  return join(root, ...parts);
}

export function readTemplate(name: string): string {
  return readFileSync(packageFile('templates', name), 'utf8');
}

/** The installed version, and an id that changes with any change to the code. */
export function installedBuild(): { version: string; id: string } {
  return JSON.parse(readFileSync(packageFile('dist/build.json'), 'utf8'));
}
