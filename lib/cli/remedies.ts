import type { CreateOptions } from '../sandbox/lifecycle/create.ts';
import { codeOf } from '../sandbox/shared/errors.ts';

/** Offers to mend the cause of a failed `create`, and says whether it is worth trying again. */
export async function offerRemedy(
  error: unknown,
  _options: Omit<CreateOptions, 'repo'>,
  _flags: { yes?: boolean },
): Promise<boolean> {
  if (codeOf(error) === 'UNTRUSTED_CONFIG') return (await import('./trusting.ts')).offerTrust();
  return false;
}
