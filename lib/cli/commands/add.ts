import { repositoryFile, userFile } from '../../sandbox/config/files.ts';
import { addPackages } from '../../sandbox/lifecycle/add-packages.ts';
import { configOf, withOptions } from '../../sandbox/lifecycle/preflight.ts';
import type { SandboxRecord } from '../../sandbox/records/record.ts';
import { printable, shellQuote } from '../../sandbox/shared/text.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { print, printJson } from '../output.ts';
import { withProgress } from '../progress.ts';
import { printSummary } from '../summary.ts';
import { sandboxNamed } from '../targets.ts';

/** The file is the user's to edit: rewriting it would drop its comments. */
async function showSettings(record: SandboxRecord, names: string[], json: boolean | undefined): Promise<void> {
  const { repo, branch } = record;
  const {
    image: { packages },
    devcontainer,
  } = await configOf(repo, withOptions(record, { config: { image: { packages: names } } }));
  const file = repo.root ? repositoryFile(repo.root) : userFile();
  if (json) return printJson({ file, packages });
  print(`For every sandbox of this repository, put this in ${printable(file)}:\n`);
  print(`[image]\npackages = [${packages.map((name) => `"${name}"`).join(', ')}]\n`);
  if (devcontainer) print(`That file replaces ${printable(devcontainer.file)}, so carry over what you need of it.`);
  print(`Then run: ai sandbox rebuild ${printable(shellQuote(branch))}`);
}

export const command = defineCommand({
  usage: '<branch> <package…>',
  completes: 'sandbox',
  options: {
    settings: { type: 'boolean', help: 'Change nothing, and show how to give them to every sandbox' },
    ...JSON_OPTION,
  },
  async run([branch = '', ...names], { settings, json }) {
    const record = await sandboxNamed(branch);
    if (settings) return showSettings(record, names, json);
    const started = await withProgress((operation) => addPackages(record, names, operation));
    printSummary(started, `is rebuilt with ${printable(names.join(', '))}`, json);
  },
});
