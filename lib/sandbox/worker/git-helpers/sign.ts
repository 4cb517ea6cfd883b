import { readFile, writeFile } from 'node:fs/promises';
import { SandboxError } from '../../shared/errors.ts';
import { hostGit } from './long-call.ts';

/** Stands in for `ssh-keygen -Y sign … FILE`, which leaves its signature in FILE.sig. */
export async function runSigner(args: string[]): Promise<void> {
  const file = args.at(-1);
  if (!file) throw new SandboxError('USAGE', 'No file to sign.', 'This program is for git to call.');
  const signature = await hostGit.call<string>('git.sign', { payload: await readFile(file, 'base64') });
  await writeFile(`${file}.sig`, signature);
}
