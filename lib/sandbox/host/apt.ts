import { codeOf } from '../shared/errors.ts';
import { run } from '../shared/run.ts';
import { records } from '../shared/text.ts';

/** The Debian mirrors that the host's apt uses, as lines of a `sources.list`. A URL may hold a password. */
export async function debianMirrors(): Promise<string[]> {
  const format = 'deb $(REPO_URI) $(RELEASE) main';
  const filters = ['Origin: Debian', 'Identifier: Packages', 'Component: main'];
  try {
    const { stdout } = await run('apt-get', ['indextargets', '--format', format, ...filters], { allowFailure: true });
    // Local files and other transports mean nothing inside a container.
    return [...new Set(records(stdout).filter((line) => /^deb https?:\/\/\S+ \S+ main$/.test(line)))];
  } catch (error) {
    if (codeOf(error) === 'COMMAND_MISSING') return [];
    throw error;
  }
}
