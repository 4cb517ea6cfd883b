import { grantTrust, reviewTrust, revokeTrust, type TrustRequest } from '../../sandbox/config/trust.ts';
import { defineCommand, JSON_OPTION, usageError } from '../command.ts';
import { colors, print, printJson } from '../output.ts';
import { configPlace, showRequest } from '../trusting.ts';

function asJson({ file, items }: TrustRequest, trusted: boolean): object {
  return { file, trusted, items: items.map(({ id: _, trusted: before, ...item }) => ({ ...item, new: !before })) };
}

export const command = defineCommand({
  usage: '',
  options: {
    check: { type: 'boolean', help: 'Only show what it asks for, and exit with 1 if that is not trusted' },
    revoke: { type: 'boolean', help: 'Forget what was trusted in this repository' },
    ...JSON_OPTION,
  },
  async run(_args, { check, revoke, json }) {
    if (check && revoke) throw usageError('Give --check or --revoke, not both.');
    const place = await configPlace();
    if (revoke) {
      const revoked = revokeTrust(place);
      if (json) return printJson({ revoked });
      if (!revoked) return print('Nothing was trusted in this repository.');
      return print(`${colors.green('✓')} Trust is revoked. Running sandboxes keep their settings until you stop them.`);
    }
    const request = await reviewTrust(place);
    if (!check) await grantTrust(place, request.fingerprint);
    const trusted = !check || request.items.every((item) => item.trusted);
    if (json) printJson(asJson(request, trusted));
    else if (request.items.length === 0) print("Nothing in this repository's settings needs trust.");
    else {
      print(showRequest(request));
      if (trusted) print(`${colors.green('✓')} Trusted until it changes. Undo with: ai sandbox trust --revoke`);
      else print('If you agree, run: ai sandbox trust');
    }
    return trusted ? 0 : 1;
  },
});
