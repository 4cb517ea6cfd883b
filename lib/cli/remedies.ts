import type { CreateOptions } from '../sandbox/lifecycle/create.ts';
import { configOf } from '../sandbox/lifecycle/preflight.ts';
import { locate, mainCheckout } from '../sandbox/records/locate.ts';
import { codeOf } from '../sandbox/shared/errors.ts';

/** Offers to mend the cause of a failed `create`, and says whether it is worth trying again. */
export async function offerRemedy(
  error: unknown,
  { profile, config: overrides }: Omit<CreateOptions, 'repo'>,
  flags: { yes?: boolean },
): Promise<boolean> {
  if (codeOf(error) === 'UNTRUSTED_CONFIG') return (await import('./trusting.ts')).offerTrust();
  if (codeOf(error) !== 'NO_BACKEND') return false;
  const config = await configOf(await mainCheckout(await locate('.')), { profile, overrides });
  return (await import('./offer-fix.ts')).offerFix(config, flags);
}
