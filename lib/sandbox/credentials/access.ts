import type { ModelCall } from '../activity/traffic.ts';
import { SandboxError } from '../shared/errors.ts';
import { digest } from '../state/hash.ts';
import type { Account, Api, Authorized, Call, CredentialSettings, Variables } from './apis/api.ts';
import { SUBSCRIPTIONS } from './login/subscriptions.ts';
import { currentLogin } from './login/tokens.ts';
import { type Minter, makeMinter } from './minter.ts';
import { missingCredential } from './missing.ts';
import { APIS, type ProviderId } from './providers.ts';
import { type Found, lookUp } from './source.ts';

/** What the gateway needs to know of its sandbox. It is read anew for each call. */
export interface Holder {
  /** The host's environment, with what is held for the provider. */
  envFor(provider: ProviderId): Variables;
  readonly settings: CredentialSettings;
  readonly providers: readonly ProviderId[];
  onCall?(request: Buffer): ModelCall | undefined;
}

/** The use of one provider's credential. */
export interface Access {
  hostEnv: Variables;
  calls: readonly RegExp[];
  /** `refused` is the last result, where the provider refused it. */
  authorize(call: Call, refused?: Authorized): Promise<Authorized>;
}

async function keyOf({ key, keyCommand, source }: Found, mint: Account['mint']): Promise<string | undefined> {
  const label = keyCommand && source.kind === 'agent-config' ? `apiKeyHelper in ${source.name}` : source.name;
  // `pass` and its like print notes under the secret.
  const value = keyCommand ? (await mint(['/bin/sh', '-c', keyCommand], label)).split(/\s*\n/)[0] : key;
  if (value === undefined || /^[!-~]{1,16384}$/.test(value)) return value;
  const message = `On the host, the key from ${label} has spaces or other characters that no key has.`;
  throw new SandboxError('BAD_KEY', message, 'Make it the key alone, then run any command on this sandbox.');
}

/** Gives a sandbox's access to a provider as it stands now, so that a rotated key is used by the very next call. */
export function makeAccess(holder: Holder): (provider: ProviderId) => Access {
  const minters = new Map<ProviderId, { id: string; minter: Minter }>();

  /** What was minted lasts until a client brings other settings for the provider, such as another AWS profile. */
  function minterFor(provider: ProviderId, { variables }: Found): Minter {
    const id = digest(
      Object.entries(variables)
        .filter(([name]) => APIS[provider].companions.test(name))
        .sort(),
    );
    const known = minters.get(provider);
    if (known?.id === id) return known.minter;
    const minter = makeMinter();
    minters.set(provider, { id, minter });
    return minter;
  }

  return (provider) => {
    const api: Api = APIS[provider];
    const settings = holder.settings[provider] ?? {};
    const hostEnv = holder.envFor(provider);
    const found = lookUp(provider, api, hostEnv, settings);
    if (!found) throw missingCredential(provider);
    const vendor = found.source.kind === 'login' && SUBSCRIPTIONS[provider];
    if (vendor) {
      return {
        hostEnv,
        calls: vendor.calls,
        async authorize(call, refused) {
          const login = await currentLogin(provider, vendor, hostEnv, refused?.secrets[0]);
          return { ...vendor.authorize(call, login), secrets: [login.accessToken] };
        },
      };
    }
    const { keyName, variables } = found;
    const minter = minterFor(provider, found);
    const mint: Account['mint'] = (argv, label = `\`${argv.join(' ')}\``) =>
      minter.mint(argv, label, { ...hostEnv, ...variables });
    return {
      hostEnv,
      calls: api.calls,
      async authorize(call, refused) {
        if (refused) minter.refused();
        return api.authorize(call, { key: await keyOf(found, mint), keyName, variables, settings, mint });
      },
    };
  };
}
