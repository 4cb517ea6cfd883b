import { execa } from 'execa';
import { backendOf } from '../../sandbox/backends/index.ts';
import { findProgram } from '../../sandbox/backends/programs.ts';
import { startSandbox } from '../../sandbox/lifecycle/start.ts';
import { instanceOf, type SandboxRecord } from '../../sandbox/records/record.ts';
import { SandboxError } from '../../sandbox/shared/errors.ts';
import { INSIDE } from '../../sandbox/shared/layout.ts';
import { defineCommand } from '../command.ts';
import { printNotice } from '../output.ts';
import { withProgress } from '../progress.ts';
import { sandboxNamed } from '../targets.ts';

const EDITORS = ['code', 'cursor', 'code-insiders'];

function findEditor(named: string | undefined): string {
  const editor = (named ? [named] : EDITORS).map((name) => findProgram(name)).find(Boolean);
  if (editor) return editor;
  const hint =
    'Install the editor\'s shell command ("Shell Command: Install" in its palette), or name one with --editor.';
  throw new SandboxError(
    'NO_EDITOR',
    `${named ?? 'Neither `code` nor `cursor`'} is${named ? ' not' : ''} on PATH.`,
    hint,
  );
}

/** The address by which the Dev Containers extension attaches to a running container. */
function attachedFolder(record: SandboxRecord): string {
  const container = Buffer.from(JSON.stringify({ containerName: `/${instanceOf(record).name}` })).toString('hex');
  return `vscode-remote://attached-container+${container}${INSIDE.workspace}`;
}

export const command = defineCommand({
  usage: '<branch>',
  completes: 'sandbox',
  options: {
    host: { type: 'boolean', help: "Open the host's worktree, where the editor's plugins run outside the sandbox" },
    editor: { type: 'string', value: 'program', choices: EDITORS, help: 'By default `code`, or else `cursor`' },
  },
  async run([branch = ''], { host, editor: named }) {
    const record = await sandboxNamed(branch);
    if (!host && (!backendOf(record.engine).usesImages || record.engine.backend === 'kubernetes')) {
      const hint =
        'Open the worktree with --host, and leave the folder untrusted there; or rebuild with `--backend docker`.';
      throw new SandboxError(
        'CANNOT_ATTACH',
        `An editor cannot attach to a sandbox on ${record.engine.backend}.`,
        hint,
      );
    }
    const editor = findEditor(named);
    if (host)
      printNotice(
        "The editor's plugins and tasks run outside the sandbox, on the agent's files. Leave the folder untrusted.",
      );
    else {
      await withProgress((operation) => startSandbox(record, operation));
      printNotice(
        'While attached, the editor can share your git credentials, SSH agent and GPG agent with the sandbox. See docs/editors.md.',
      );
    }
    // An editor that this starts must not learn of the SSH agent, or it would forward that.
    const env = host ? {} : { ...record.engine.env, SSH_AUTH_SOCK: undefined };
    const { exitCode } = await execa(editor, host ? [record.worktree] : ['--folder-uri', attachedFolder(record)], {
      env,
      stdio: 'inherit',
      reject: false,
    });
    return exitCode === 0 ? 0 : 1;
  },
});
