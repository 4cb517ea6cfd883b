import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../config/types.ts';
import { readTemplate } from '../package-files.ts';
import { codeOf, unlessMissing } from '../shared/errors.ts';
import { shellLine, shellQuote } from '../shared/text.ts';
import { makePrivateFolder, statePath } from '../state/home.ts';
import { knownAgents } from './resolve.ts';

/** The user's own aliases. The file is made on first use, and never over anything, a broken link included. */
function ownAliases(): string {
  const text = unlessMissing(() => readFileSync(statePath('aliases/sandbox.sh'), 'utf8'));
  if (text !== undefined) return text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n');
  try {
    const path = join(makePrivateFolder(statePath('aliases')), 'sandbox.sh');
    writeFileSync(path, readTemplate('aliases/sandbox.sh'), { flag: 'wx' });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return '';
}

/** The control files that the sandbox's shell reads. The user's comes last, so that it wins. */
export function aliasFiles(config: Config): Record<string, string> {
  const lines = knownAgents(config).flatMap(({ command, yolo, alias }) =>
    [`${command}-yolo`, ...(alias ? [alias] : [])].map(
      (name) => `alias ${name}=${shellQuote(shellLine([command, ...yolo]))}\n`,
    ),
  );
  return { 'shell.d/agents.sh': lines.join(''), 'shell.d/user.sh': ownAliases() };
}
