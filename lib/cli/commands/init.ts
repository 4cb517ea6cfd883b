import { findDevcontainers } from '../../sandbox/config/devcontainer/find.ts';
import { exampleConfig, initConfig } from '../../sandbox/config/init.ts';
import { SandboxError } from '../../sandbox/shared/errors.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { colors, print, printJson } from '../output.ts';
import { configPlace } from '../trusting.ts';

async function mainCheckoutHere(): Promise<{ repoRoot: string }> {
  const { repoRoot } = await configPlace();
  if (repoRoot) return { repoRoot };
  const hint = 'Run `ai sandbox init --user`, and keep the settings in your own file.';
  throw new SandboxError('NO_MAIN_CHECKOUT', 'A bare repository has no checkout to hold a settings file.', hint);
}

export const command = defineCommand({
  usage: '',
  options: {
    user: { type: 'boolean', help: "Write your own file, for every repository, instead of this repository's" },
    example: { type: 'boolean', help: 'Print every setting with its meaning, and write nothing' },
    ...JSON_OPTION,
  },
  async run(_args, { user, example, json }) {
    if (example && (user || json)) throw usageError('--example goes with no other option.');
    if (example) return print((await exampleConfig()).trimEnd());
    const target = user ? 'user' : await mainCheckoutHere();
    const [replaced] = target === 'user' ? [] : findDevcontainers(target.repoRoot);
    const result = initConfig(target);
    if (json) return printJson(result);
    const file = printable(result.file);
    print(result.created ? `${colors.green('✓')} Wrote ${file}` : `${file} exists, and is left as it is.`);
    if (replaced) print(`  While it exists, ${printable(replaced)} is not used.`);
    print(colors.dim('  See every setting with: ai sandbox init --example'));
  },
});
