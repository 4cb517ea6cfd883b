import type { CreateOptions } from '../sandbox/lifecycle/create.ts';

/** Offers to mend the cause of a failed `create`, and says whether it is worth trying again. */
export async function offerRemedy(
  _error: unknown,
  _options: Omit<CreateOptions, 'repo'>,
  _flags: { yes?: boolean },
): Promise<boolean> {
  return false;
}
