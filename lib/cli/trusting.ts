import { findDevcontainers } from '../sandbox/config/devcontainer/find.ts';
import { hasRepositoryFile } from '../sandbox/config/files.ts';
import { describeReach } from '../sandbox/config/reach.ts';
import { grantTrust, pendingTrust, type TrustRequest } from '../sandbox/config/trust.ts';
import type { ConfigPlace } from '../sandbox/config/types.ts';
import { locate, mainCheckout, settingsPlace } from '../sandbox/records/locate.ts';
import { printable } from '../sandbox/shared/text.ts';
import { canPrompt, confirm } from './output.ts';

/** The repository that we are in, even from one of its worktrees. */
export async function configPlace(): Promise<ConfigPlace> {
  const folder = process.cwd();
  // `run` reads the settings of a folder that is in no repository.
  const own = hasRepositoryFile(folder) || findDevcontainers(folder).length > 0;
  const { root, commonDir } = own ? await settingsPlace(folder) : await mainCheckout(await locate('.'));
  return { repoRoot: root, commonDir };
}

/** Every item, with the text of each file that is not trusted yet. */
export function showRequest({ file, items }: TrustRequest): string {
  const fresh = items.filter((item) => !item.trusted);
  const quoted = fresh.flatMap(({ value, content }) =>
    content === undefined
      ? []
      : [
          `  ${value}:`,
          ...content
            .trimEnd()
            .split('\n')
            .map((line) => `    | ${line}`),
        ],
  );
  return [
    `${printable(file)} reaches beyond the sandbox:`,
    ...describeReach(items.filter((item) => item.trusted)).map((line) => `  trusted  ${line}`),
    ...describeReach(fresh).map((line) => `  new      ${line}`),
    ...quoted,
  ].join('\n');
}

/** Asks the person at the terminal, if there is one, to trust the repository's file. Says whether they did. */
export async function offerTrust(): Promise<boolean> {
  if (!canPrompt()) return false;
  const place = await configPlace();
  const request = await pendingTrust(place);
  if (!request) return false;
  process.stderr.write(`${showRequest(request)}\n`);
  if (!(await confirm('Trust this?'))) return false;
  await grantTrust(place, request.fingerprint);
  return true;
}
