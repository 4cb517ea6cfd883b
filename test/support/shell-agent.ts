/** An agent whose task is a shell script. It needs no install, and calls no model. */
export const SH_AGENT = {
  tools: ['sh'],
  agents: { sh: { version_args: ['-c', 'echo 1.0'], yolo: ['-i'], headless: ['-c', '{prompt}'] } },
};

/** A line for `sh` that waits until the host has made a file in the repository's share folder. */
export function waitForShared(file: string): string {
  return `while [ ! -e /share/common/${file} ]; do sleep 0.05; done`;
}
