import { shellLine } from '../shared/text.ts';
import { isLoopback } from './address.ts';
import type { Refusal } from './policy.ts';
import { type Destination, entryFor } from './rules.ts';

/** The command that lifts a refusal. */
function allowCommand(branch: string, destination: Destination, refusal: Refusal): string {
  const flags = refusal === 'private' ? ['--private'] : [];
  // A name that starts with a dash would be read as a flag.
  const entry = entryFor(destination).replace(/^-/, 'http://-');
  return shellLine(['ai', 'sandbox', 'net', branch, 'allow', entry, ...flags]);
}

/** One line that tells an agent why it was refused, and what to ask its user for. */
export function explainRefusal(branch: string | undefined, destination: Destination, refusal: Refusal): string {
  const entry = entryFor(destination);
  if (refusal === 'no-network') return `Blocked ${entry}: this sandbox has no network (network.mode is "none").`;
  if (isLoopback(destination.host)) {
    return `Blocked ${entry}: it is the host's loopback. Ask the user to add ${destination.port} to network.host_ports.`;
  }
  const why = refusal === 'private' ? 'it is a private address' : "it is not on this sandbox's allowlist";
  if (branch === undefined) return `Blocked ${entry}: ${why}. Ask the user to add it to network.allow.`;
  return `Blocked ${entry}: ${why}. Ask the user to run, on the host: ${allowCommand(branch, destination, refusal)}`;
}
