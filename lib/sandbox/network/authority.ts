import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext, type SecureContext } from 'node:tls';
import { statePath } from '../state/home.ts';
import { withLock } from '../state/lock.ts';
import { readCached, writeStored } from '../state/store.ts';
import { bareHost } from './address.ts';

/** Signs the certificates with which the proxy stands in for private registries. Only sandboxes trust it. */
interface Authority {
  certificate: string;
  key: string;
  serverKey: string;
}

const DAY_MS = 86_400_000;
const AUTHORITY_NAME = [{ name: 'commonName', value: 'agent-infra sandbox proxy' }];
const contexts = new Map<string, Promise<SecureContext>>();

function newKey(): string {
  return generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
    type: 'pkcs8',
    format: 'pem',
  }) as string;
}

/** A certificate for `host`, or without one the authority's own. */
async function issue(keys: Omit<Authority, 'certificate'>, host?: string): Promise<string> {
  const { pki, md } = (await import('node-forge')).default;
  const signer = pki.privateKeyFromPem(keys.key);
  const subject = host ? pki.privateKeyFromPem(keys.serverKey) : signer;
  const keyIdentifier = pki.getPublicKeyFingerprint(pki.setRsaPublicKey(signer.n, signer.e)).getBytes();
  const certificate = pki.createCertificate();
  certificate.publicKey = pki.setRsaPublicKey(subject.n, subject.e);
  certificate.serialNumber = `01${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(Date.now() - DAY_MS);
  certificate.validity.notAfter = new Date(Date.now() + (host ? 390 : 7300) * DAY_MS);
  certificate.setIssuer(AUTHORITY_NAME);
  certificate.setSubject(host ? [{ name: 'commonName', value: 'npm registry' }] : AUTHORITY_NAME);
  // Python refuses a chain that lacks any of these.
  certificate.setExtensions([
    { name: 'basicConstraints', critical: true, cA: !host },
    { name: 'keyUsage', critical: true, keyCertSign: !host, digitalSignature: true },
    { name: 'subjectKeyIdentifier' },
    { name: 'authorityKeyIdentifier', keyIdentifier },
    { name: 'extKeyUsage', serverAuth: true },
    ...(host
      ? [{ name: 'subjectAltName', altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] }]
      : []),
  ]);
  certificate.sign(signer, md.sha256.create());
  return pki.certificateToPem(certificate).replaceAll('\r\n', '\n');
}

/** The user's authority, made on first use. */
export function authority(): Promise<Authority> {
  const path = statePath('network', 'authority.json');
  return withLock('network-authority', async () => {
    const known = readCached<Authority>(path);
    if (known) return known;
    const keys = { key: newKey(), serverKey: newKey() };
    const made = { ...keys, certificate: await issue(keys) };
    writeStored(path, made);
    return made;
  });
}

async function makeContext(host: string): Promise<SecureContext> {
  const keys = await authority();
  return createSecureContext({ key: keys.serverKey, cert: await issue(keys, bareHost(host)) });
}

export function serverContext(host: string): Promise<SecureContext> {
  const context = contexts.get(host) ?? makeContext(host);
  contexts.set(host, context);
  context.catch(() => contexts.delete(host));
  return context;
}
