import { stringify } from 'ini';
import { debianMirrors } from '../host/apt.ts';
import { hostCertificates } from '../host/certificates.ts';
import { channelAlias } from '../host/conda.ts';
import { registriesIn } from '../host/npm.ts';
import { readNpmrc } from '../host/npmrc.ts';
import { hostProxy } from '../host/proxy.ts';

/** The host's settings that a build needs. None of them is part of a signature. */
export interface BuildSettings {
  certificates: string;
  /** Only the lines that name registries and their credentials. */
  npmrc: string;
  /** The default registry, without credentials, where the user has set one. */
  registry?: string;
  /** The proxy variables, in both letter cases. */
  proxy: Record<string, string>;
  /** The text of a `sources.list`. */
  mirrors: string;
  /** conda's `channel_alias`. */
  condaMirror?: string;
  /** To be blanked in a build's output. */
  secrets: string[];
}

/** The variables through which programs are pointed at a CA bundle. */
export const CA_VARIABLES = [
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
];

const REGISTRY_KEY = /^(?:@[\w.~-]+:)?registry$/;
const CREDENTIAL_KEY = /^\/\/.*:(?:_authToken|_auth|username|_password)$/;

function passwordOf(text: string): string {
  return /:\/\/[^/:\s]*:([^/\s]+)@/.exec(text)?.[1] ?? '';
}

export async function readBuildSettings(): Promise<BuildSettings> {
  const mirrors = await debianMirrors();
  const npm = Object.entries(readNpmrc()).filter(([key]) => REGISTRY_KEY.test(key) || CREDENTIAL_KEY.test(key));
  const { http, https, noProxy } = hostProxy();
  const proxy = Object.entries({ http_proxy: http, https_proxy: https, no_proxy: noProxy }).flatMap(([name, value]) =>
    value ? [[name, value] as const, [name.toUpperCase(), value] as const] : [],
  );
  const condaMirror = channelAlias();
  const registries = registriesIn(Object.fromEntries(npm));
  const secrets = [
    ...registries.map(({ token = '' }) => token),
    ...npm.filter(([key]) => /:_\w+$/.test(key)).map(([, value]) => value),
    ...[...npm, ...proxy].map(([, value]) => passwordOf(value)),
    ...[...mirrors, condaMirror ?? ''].map(passwordOf),
  ];
  return {
    certificates: hostCertificates(),
    npmrc: stringify(Object.fromEntries(npm)),
    registry: registries.find(({ scope }) => !scope)?.url,
    proxy: Object.fromEntries(proxy),
    mirrors: mirrors.map((line) => `${line}\n`).join(''),
    condaMirror,
    secrets: secrets.filter(Boolean),
  };
}
