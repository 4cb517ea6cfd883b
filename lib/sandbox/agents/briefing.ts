import type { SandboxRecord } from '../records/record.ts';
import { INSIDE } from '../shared/layout.ts';
import { shellQuote } from '../shared/text.ts';

/** What ends each agent's standing instructions. */
export function briefing({ branch, config, engine }: SandboxRecord): string {
  const network = {
    none: 'There is no network, and the user chose that.',
    allowlist: `Only some hosts can be reached. If one that you need is blocked, ask the user to run \`ai sandbox net ${shellQuote(branch)} allow <host>\` on the host; it takes effect at once.`,
    full: 'The internet can be reached.',
  };
  return `# Sandbox

You are in an agent-infra sandbox. ${INSIDE.workspace} is a git worktree of the user's repository. Stay on the branch that is checked out and commit there: those commits reach the user at once, with no push.
${network[config.network.mode]}${engine.remote ? '\nThe folders under /share are copies: what you write there does not reach the user.' : ''}
There is no sudo, so install what you need in the project or your home folder. API keys here are placeholders that the host replaces, so leave them as they are.
`;
}
