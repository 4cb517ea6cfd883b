import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Certificate {
  file: string;
  cert: Buffer;
  key: Buffer;
}

/** A private authority's certificate, which also serves loopback and every name under corp.test. */
export function makeCertificate(folder: string): Certificate {
  const [file, key] = [join(folder, 'ca.pem'), join(folder, 'key.pem')];
  const words = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=corp -addext';
  const names = 'subjectAltName=DNS:*.corp.test,DNS:localhost,IP:127.0.0.1';
  execFileSync('openssl', [...words.split(' '), names, '-keyout', key, '-out', file], { stdio: 'ignore' });
  return { file, cert: readFileSync(file), key: readFileSync(key) };
}
