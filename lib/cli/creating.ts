import { type Created, type CreateOptions, create } from '../sandbox/lifecycle/create.ts';
import type { Operation } from '../sandbox/progress.ts';
import { codeOf } from '../sandbox/shared/errors.ts';
import { canPrompt } from './output.ts';
import { withProgress } from './progress.ts';

/** Does work that may create a sandbox, offering on the way to mend what the user can agree to. */
export async function withRemedies<T>(
  options: Omit<CreateOptions, 'repo'>,
  { yes }: { yes?: boolean },
  work: (operation: Operation) => Promise<T>,
): Promise<T> {
  if (canPrompt() && !yes) await (await import('./offer-needs.ts')).offerNeeds();
  const tried = new Set<string | undefined>();
  for (;;) {
    try {
      return await withProgress(work);
    } catch (error) {
      const code = codeOf(error);
      if (tried.has(code) || !(await (await import('./remedies.ts')).offerRemedy(error, options, { yes }))) throw error;
      tried.add(code);
    }
  }
}

export function createInteractively(options: Omit<CreateOptions, 'repo'>, flags: { yes?: boolean }): Promise<Created> {
  return withRemedies(options, flags, (operation) => create({ ...options, ...operation, repo: '.' }));
}
