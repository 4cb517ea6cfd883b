import type { World } from './world.ts';

/** Gives what `grep -r` prints. A file that a broker renames away meanwhile is no error, and any other is. */
export async function grepTree(world: World, args: string[], input?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await world.run('grep', ['-r', '-D', 'skip', ...args], {
    input,
    env: { LC_ALL: 'C' },
  });
  const vanished = (line: string): boolean =>
    line.endsWith(': No such file or directory') && !args.some((path) => line.startsWith(`grep: ${path}: `));
  if (exitCode === 0 || exitCode === 1 || stderr.trimEnd().split('\n').every(vanished)) return stdout;
  throw new Error(`grep exited with ${exitCode}:\n${stderr}`);
}
