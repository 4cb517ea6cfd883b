import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Mount } from '../backends/types.ts';
import type { Contribution } from '../features.ts';
import { formatGitConfig } from '../gitconfig/format.ts';
import type { GitConfigEntry } from '../gitconfig/host-config.ts';
import { sandboxGitFiles } from '../gitconfig/sanitize.ts';
import { packageFile, readTemplate } from '../package-files.ts';
import { type BaseRecord, foldersOf, type SandboxRecord, sandboxFolder } from '../records/record.ts';
import { writeAtomic, writeIfChanged } from '../shared/atomic-write.ts';
import { hostUser } from '../shared/host-paths.ts';
import { INSIDE, SANDBOX_USER } from '../shared/layout.ts';
import { makePrivateFolder } from '../state/home.ts';
import { readCached, writeStored } from '../state/store.ts';

/** Gives the host user a name and a home inside, which ssh, npm and git all look up. */
function accounts(): Record<'passwd' | 'group', string> {
  const { uid, gid } = hostUser();
  return {
    passwd: `${SANDBOX_USER}:x:${uid}:${gid}::${INSIDE.home}:/bin/sh\nroot:x:0:0::${INSIDE.home}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`,
    group: `${SANDBOX_USER}:x:${gid}:\nroot:x:0:\ntty:x:5:\nnogroup:x:65534:\n`,
  };
}

/** Shows one of the control files at the place where a program looks for it. */
export function controlMount(record: BaseRecord, name: string, target: string): Mount {
  return { source: join(foldersOf(record).control, name), target, readOnly: true, ours: true };
}

/** Some engines show mounted files as another user's. */
const OWNERSHIP = { key: 'safe.directory', value: '*' };

/** All that a new sandbox needs of them if it has no worker and no terminal. */
export function writeLeastControlFiles(record: BaseRecord): void {
  for (const [name, text] of Object.entries({ ...accounts(), gitconfig: formatGitConfig([OWNERSHIP]) })) {
    writeFileSync(join(foldersOf(record).control, name), text);
  }
}

/** Writes what the sandbox reads and cannot change. Files that an earlier start wrote, and this one does not, go. */
export function writeControlFiles(record: BaseRecord, hostGitConfig: GitConfigEntry[], added: Contribution[]): void {
  const { control } = foldersOf(record);
  const git = sandboxGitFiles(hostGitConfig, process.env);
  const templates = readdirSync(packageFile('templates/control')).map((name) => [
    name,
    readTemplate(`control/${name}`),
  ]);
  const files: Record<string, string | Buffer> = {
    ...Object.fromEntries(templates),
    ...accounts(),
    ...git.files,
    gitconfig: formatGitConfig([...git.entries, OWNERSHIP, ...added.flatMap(({ gitConfig }) => gitConfig ?? [])]),
    gitfile: `gitdir: ${INSIDE.git}\n`,
    [basename(INSIDE.worker)]: readFileSync(packageFile('dist/worker.cjs')),
    ...Object.assign({}, ...added.map((contribution) => contribution.files)),
  };
  const list = sandboxFolder(record.name, 'control.json');
  for (const name of readCached<{ names: string[] }>(list)?.names ?? []) {
    if (!(name in files)) rmSync(join(control, name), { force: true });
  }
  writeStored(list, { names: Object.keys(files) });
  for (const [name, content] of Object.entries(files)) {
    const path = join(control, name);
    if (name.includes('/')) mkdirSync(dirname(path), { recursive: true });
    // A spare has some of them mounted already.
    writeIfChanged(path, content, { mode: typeof content === 'string' && content.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** Makes the folders that are mounted. A home is only written here when it is new, since the sandbox owns it after. */
export function makeFolders(record: SandboxRecord): void {
  const { home, workspace: _workspace, ...others } = foldersOf(record);
  for (const folder of Object.values(others)) makePrivateFolder(folder);
  if (record.state === 'creating' || !existsSync(home)) makeHome(home);
}

export function makeHome(home: string): void {
  // Git reads ~/.gitconfig after this one, and writes there, so `git config --global` works inside.
  writeAtomic(
    join(makePrivateFolder(join(home, '.config/git')), 'config'),
    `[include]\n\tpath = ${INSIDE.control}/gitconfig\n`,
  );
  writeAtomic(join(home, '.gitconfig'), '');
}
