import * as v from 'valibot';
import type { FeatureLink } from '../broker/features.ts';
import type { Link } from '../broker/link.ts';
import { longCall } from '../broker/long-call.ts';
import { readHostGitConfig } from '../gitconfig/host-config.ts';
import { SandboxError, toSandboxError } from '../shared/errors.ts';
import { rateLimit } from '../shared/rate-limit.ts';
import { signPayload } from './sign.ts';
import { findSigner, hostSigns } from './signer.ts';

const RATE = { atOnce: 8, perMinute: 3000 };

async function signFor({ record, hostEnv }: Link, payload: Buffer, signal: AbortSignal): Promise<string> {
  // A prompt on the user's terminal would share the keyboard with the agent, which could then read the passphrase.
  const { GPG_TTY, ...env } = hostEnv;
  if (record.config.git.sign !== 'auto') {
    const message = `git.sign is "${record.config.git.sign}" for this sandbox.`;
    throw new SandboxError('SIGN_REFUSED', message, 'Commit unsigned; `ai sandbox sign` on the host signs afterwards.');
  }
  const config = await readHostGitConfig(record.repo.commonDir, env);
  if (!hostSigns(config)) {
    const hint = 'Restart the sandbox, or turn commit.gpgSign on there.';
    throw new SandboxError('SIGN_REFUSED', 'Git on the host does not sign in this repository.', hint);
  }
  return signPayload(await findSigner(record.repo, config, env), payload, signal);
}

/** Signs the commits and tags that git inside makes. */
export function signingLink(link: Link): FeatureLink {
  let problem: string | undefined;
  const request = v.object({ payload: v.string() });
  const sign = longCall(rateLimit('signatures', RATE), request, async ({ payload }, signal) => {
    try {
      const signature = await signFor(link, Buffer.from(payload, 'base64'), signal);
      problem = undefined;
      return signature;
    } catch (error) {
      // A refusal is for the agent to mend; a signer that fails needs the user.
      const { code, message, hint } = toSandboxError(error);
      if (code !== 'SIGN_REFUSED' && code !== 'ABORTED') problem = `${message} ${hint}`;
      throw error;
    }
  });
  return { insideServices: { 'git.sign': sign }, warnings: () => (problem ? [problem] : []) };
}
