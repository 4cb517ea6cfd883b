import { spawn } from 'node:child_process';
import { constants, openSync } from 'node:fs';

// Node gives a child sockets, not pipes, and on a socket `cat /dev/stdin` and `echo > /dev/stderr` fail. Node cannot
// make a pipe either. So a shell makes them, and their ends are opened through /proc.

export interface Pipe {
  read: number;
  write: number;
}

const scriptFor = (count: number): string => `exec 3>&1 4<&0
hold() { exec 5<&0; read -r pid rest </proc/self/stat; echo "$pid" >&3; read -r rest <&4; }
: ${'| hold '.repeat(count)}`;

export async function makePipes(count: number): Promise<Pipe[]> {
  const shell = spawn('/bin/sh', ['-c', scriptFor(count)], { stdio: ['pipe', 'pipe', 'inherit'] });
  let failure: unknown = new Error('The sandbox cannot start another process; it may be at its limit.');
  shell.on('error', (error) => {
    failure = error;
  });
  try {
    let output = '';
    // A shell that cannot fork leaves its earlier children waiting.
    shell.on('exit', () => shell.stdin.destroy());
    for await (const chunk of shell.stdout) {
      output += chunk;
      const pids = output.split('\n').slice(0, -1);
      if (pids.length < count) continue;
      const paths = pids.map((pid) => `/proc/${pid}/fd/5`);
      return paths.map((path) => ({
        read: openSync(path, constants.O_RDONLY),
        write: openSync(path, constants.O_WRONLY),
      }));
    }
    throw failure;
  } finally {
    shell.stdin?.destroy();
  }
}
