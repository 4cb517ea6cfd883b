import { type Created, type CreateOptions, create } from '../sandbox/lifecycle/create.ts';
import { codeOf } from '../sandbox/shared/errors.ts';
import { withProgress } from './progress.ts';

/** Creates a sandbox, offering on the way to mend what the user can agree to. */
export async function createInteractively(
  options: Omit<CreateOptions, 'repo'>,
  { yes }: { yes?: boolean },
): Promise<Created> {
  const tried = new Set<string | undefined>();
  for (;;) {
    try {
      return await withProgress((operation) => create({ ...options, ...operation, repo: '.' }));
    } catch (error) {
      const code = codeOf(error);
      if (tried.has(code) || !(await (await import('./remedies.ts')).offerRemedy(error, options, { yes }))) throw error;
      tried.add(code);
    }
  }
}
