import { execa } from 'execa';
import type { EngineSettings } from '../sandbox/backends/choose.ts';
import { type Fix, findFixes, fixLine } from '../sandbox/doctor/fixes.ts';
import { SandboxError } from '../sandbox/shared/errors.ts';
import { pathFolders } from '../sandbox/shared/host-paths.ts';
import { printable, shellLine } from '../sandbox/shared/text.ts';
import { canPrompt, errorColors, printNotice } from './output.ts';

export function showFix(fix: Fix): string {
  return printable(`${fix.description}:\n    ${fixLine(fix)}`, { multiline: true });
}

async function ask(fixes: Fix[]): Promise<Fix | undefined> {
  const { isCancel, select } = await import('@clack/prompts');
  const options = [
    ...fixes.map(({ description }, value) => ({ value, label: description })),
    { value: -1, label: 'No' },
  ];
  const initialValue = fixes.findIndex((fix) => !fix.relaxesSecurity);
  const answer = await select({ message: 'Do it now?', options, initialValue, output: process.stderr });
  return isCancel(answer) ? undefined : fixes[answer];
}

async function apply(fix: Fix): Promise<void> {
  for (const command of fix.commands) {
    process.stderr.write(`${errorColors.cyan('›')} ${printable(shellLine(command))}\n`);
    const [file = '', ...args] = command;
    // Stdout is kept for the command's own result, which may be JSON.
    const { failed } = await execa(file, args, {
      stdio: [canPrompt() ? 'inherit' : 'ignore', 2, 2],
      env: { PATH: pathFolders().join(':') },
      reject: false,
    });
    if (failed) {
      const hint = `Mend what it reported, run \`${fixLine(fix)}\` yourself, and try again.`;
      throw new SandboxError('FIX_FAILED', `\`${shellLine(command)}\` failed.`, hint);
    }
  }
}

/** Shows how to get a backend, and does it if the user agrees. Gives whether anything was done. */
export async function offerFix(config: EngineSettings, { yes }: { yes?: boolean }): Promise<boolean> {
  const done = new Set<string>();
  // One fix can bring the next problem to light: bubblewrap is installed, and then AppArmor blocks it.
  for (;;) {
    const fixes = (await findFixes(config)).filter((fix) => !done.has(fixLine(fix)));
    if (fixes.length === 0) break;
    printNotice(['No backend works yet. To get one:', ...fixes.map(showFix)].join('\n  '));
    const routine = fixes.find((fix) => !fix.relaxesSecurity);
    const chosen = (yes && routine) || (canPrompt() ? await ask(fixes) : undefined);
    if (!chosen) {
      if (routine && !canPrompt()) printNotice('Add --yes to have that done for you.');
      break;
    }
    await apply(chosen);
    done.add(fixLine(chosen));
  }
  return done.size > 0;
}
