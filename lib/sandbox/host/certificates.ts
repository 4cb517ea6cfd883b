import { existsSync, readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { codeOf, SandboxError } from '../shared/errors.ts';
import { readNpmrc } from './npmrc.ts';

const FILE_VARIABLES = [
  'NODE_EXTRA_CA_CERTS',
  'SSL_CERT_FILE',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'GIT_SSL_CAINFO',
];

/** Where Debian, Fedora, openSUSE, and Alpine or macOS keep the system's bundle. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** Only the certificates, since a PEM file may hold a private key too. */
function certificatesIn(text: string): string[] {
  const blocks = text.matchAll(/-----BEGIN CERTIFICATE-----([A-Za-z\d+/=\s]+)-----END CERTIFICATE-----/g);
  return Array.from(blocks, ([, body = '']) => {
    const lines = body.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n');
    return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
  });
}

/** A missing file is passed over, as Node does with a stale NODE_EXTRA_CA_CERTS. */
function readPem(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return '';
    const hint = `Make it a readable PEM file, or unset the setting that names it (${FILE_VARIABLES.join(', ')}, or npm's cafile).`;
    throw new SandboxError('BAD_CA_FILE', `The CA file ${path} cannot be read (${codeOf(error)}).`, hint);
  }
}

/** The files and the text that certificates come from, beside Node's own. */
export function certificateSources(env: NodeJS.ProcessEnv): { files: string[]; text: string } {
  const npm = readNpmrc(env);
  const files = [SYSTEM_BUNDLES.find(existsSync), ...FILE_VARIABLES.map((name) => env[name]), npm.cafile];
  return { files: [...new Set(files.flatMap((path) => path || []))], text: npm.ca ?? '' };
}

/**
 * Every CA that the host trusts, as one PEM bundle that can replace a program's own: Node's, the system's, and those
 * that the user's variables and npm settings name.
 */
export function hostCertificates(env: NodeJS.ProcessEnv = process.env): string {
  const { files, text } = certificateSources(env);
  const texts = [...rootCertificates, text, ...files.map(readPem)];
  return [...new Set(texts.flatMap(certificatesIn))].join('');
}
