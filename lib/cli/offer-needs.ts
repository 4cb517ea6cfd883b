import { answerOffer, pendingOffer } from '../sandbox/needs/offer.ts';
import { locate, mainCheckout } from '../sandbox/records/locate.ts';

/** Asks once, for all of a repository's dependencies, whether to give them the hosts and packages that they need. */
export async function offerNeeds(): Promise<void> {
  const repo = await mainCheckout(await locate('.'));
  const offer = pendingOffer(repo);
  if (!offer) return;
  const lines = [
    `This project uses ${offer.names.join(', ')}, which will need:`,
    `  hosts     ${offer.hosts.join(', ')}`,
  ];
  if (offer.packages.length > 0) lines.push(`  packages  ${offer.packages.join(', ')}`);
  process.stderr.write(`${lines.join('\n')}\n`);
  const { confirm } = await import('@clack/prompts');
  const message = "Give this repository's sandboxes these? The agent can then send data to those hosts.";
  const answer = await confirm({ message, initialValue: false, output: process.stderr });
  // A cancelled prompt gives a symbol.
  if (typeof answer !== 'boolean') process.exit(130);
  await answerOffer(repo, offer, answer);
}
