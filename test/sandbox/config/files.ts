import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { loadConfig } from '../../../lib/sandbox/config/load.ts';
import { grantTrust, reviewTrust } from '../../../lib/sandbox/config/trust.ts';

/** A home and a main checkout with the given settings files, for one test. */
export function withFiles({ user, repo } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'config-')));
  const place = { repoRoot: join(home, 'app'), commonDir: join(home, 'app/.git') };
  const userFile = join(home, '.agent-infra/config.toml');
  const repoFile = join(place.repoRoot, '.agent-infra.toml');
  mkdirSync(place.repoRoot);
  mkdirSync(join(home, '.agent-infra'));
  vi.stubEnv('HOME', home);
  vi.stubEnv('AGENT_INFRA_HOME', undefined);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true, force: true });
  });
  if (user !== undefined) writeFileSync(userFile, user);
  if (repo !== undefined) writeFileSync(repoFile, repo);
  const load = (options) => loadConfig({ ...place, ...options });
  return {
    home,
    place,
    userFile,
    repoFile,
    load,
    trust: async () => grantTrust(place, (await reviewTrust(place)).fingerprint),
    refusal: (options) =>
      load(options).then(
        () => Promise.reject(new Error('The settings were accepted.')),
        (error) => error,
      ),
  };
}
