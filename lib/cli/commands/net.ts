import { addGrants, removeGrants } from '../../sandbox/network/grants.ts';
import type { Verdict } from '../../sandbox/network/policy.ts';
import { type NetworkReport, networkReport, type Seen, stillBlocked } from '../../sandbox/network/report.ts';
import { plural, printable, shellQuote } from '../../sandbox/shared/text.ts';
import { age } from '../age.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { canPrompt, colors, print, printJson, printNotice } from '../output.ts';
import { table } from '../table.ts';
import { sandboxNamed } from '../targets.ts';

const RESULTS: Record<Verdict, string> = {
  allowed: 'allowed',
  'not-listed': 'blocked',
  private: 'blocked: private address',
  'no-network': 'blocked: no network',
};

function row({ host, port, verdict, allowedSince, count, last }: Seen): string[] {
  const paint = verdict === 'allowed' ? colors.green : allowedSince ? colors.dim : colors.red;
  return [
    `${host}:${port}`,
    paint(allowedSince ? 'blocked, allowed since' : RESULTS[verdict]),
    String(count),
    `${age(last)} ago`,
  ];
}

async function show(report: NetworkReport): Promise<void> {
  const { branch, mode, allowed, blocked, added } = report;
  const rows = [...allowed, ...blocked].map(row);
  print(`Mode: ${mode}${mode === 'full' ? ' (connections that bypass the proxy are not listed)' : ''}`);
  if (rows.length === 0) print('No connections yet.');
  else print((await table([['HOST', 'RESULT', 'COUNT', 'LAST'].map(colors.dim), ...rows])).join('\n'));
  const names = added.map((grant) => grant.entry + (grant.private ? ' (private)' : ''));
  if (names.length > 0) print(`Added for this repository: ${names.join(', ')}`);
  const net = printable(`ai sandbox net ${shellQuote(branch)} allow`);
  if (stillBlocked(report).length > 0) print(`Choose among the blocked hosts with \`${net}\`.`);
  if (blocked.some(({ verdict, allowedSince }) => verdict === 'private' && !allowedSince)) {
    print(`Open a private address with \`${net} <host> --private\`.`);
  }
}

async function chooseBlocked(
  report: NetworkReport,
  { yes, json }: { yes?: boolean; json?: boolean },
): Promise<string[]> {
  const hosts = stillBlocked(report);
  if (hosts.length === 0 || yes) return hosts;
  if (json || !canPrompt()) {
    throw usageError(
      `${plural(hosts.length, 'host')} to choose from: ${hosts.join(' ')}`,
      'Name those to allow, or add --yes for all.',
    );
  }
  const { multiselect, isCancel } = await import('@clack/prompts');
  // The sandbox chose these names, so none is ticked beforehand.
  const chosen = await multiselect({
    message: 'Which hosts may the sandboxes of this repository send data to?',
    options: hosts.map((value) => ({ value })),
    maxItems: 15,
    required: false,
    output: process.stderr,
  });
  return isCancel(chosen) ? [] : chosen;
}

export const command = defineCommand({
  usage: '<branch> [allow|revoke] [host…]',
  completes: 'sandbox',
  options: {
    private: { type: 'boolean', help: 'With `allow`: let the named hosts lead to private addresses' },
    yes: { type: 'boolean', short: 'y', help: 'With `allow` and no host: allow all that were blocked' },
    ...JSON_OPTION,
  },
  async run([name = '', verb, ...hosts], options) {
    if (verb !== undefined && verb !== 'allow' && verb !== 'revoke') {
      throw usageError(`After the branch comes \`allow\` or \`revoke\`, not ${verb}.`);
    }
    if (verb === 'revoke' && hosts.length === 0) throw usageError('Name the hosts to revoke.');
    if (options.private && (verb !== 'allow' || hosts.length === 0))
      throw usageError('--private goes with `allow <host>`.');
    const record = await sandboxNamed(name);
    const { commonDir } = record.repo;
    if (!verb) return options.json ? printJson(networkReport(record)) : show(networkReport(record));
    if (verb === 'revoke') {
      const revoked = await removeGrants(commonDir, hosts);
      return options.json ? printJson({ revoked }) : print(`${colors.green('✓')} Revoked ${revoked.join(', ')}`);
    }
    const wanted = hosts.length > 0 ? hosts : await chooseBlocked(networkReport(record), options);
    const added = wanted.length > 0 ? await addGrants(commonDir, wanted, options.private ?? false) : [];
    if (options.json) printJson({ added });
    else if (added.length === 0) print('No host was added.');
    else print(`${colors.green('✓')} Allowed ${added.map(({ entry }) => entry).join(', ')} for this repository`);
    if (record.config.network.mode === 'none') printNotice('This sandbox stays offline: its network.mode is "none".');
  },
});
