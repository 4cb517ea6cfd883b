import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Certificate } from './certificate.ts';

export interface MockRegistry {
  port: number;
  /** Such as `GET /left-pad`. */
  requests: string[];
  /** Publishes version 1.0.0. */
  add(name: string, files: Record<string, string>): void;
  close(): void;
}

function pack(files: Record<string, string>): Buffer {
  const folder = mkdtempSync(join(tmpdir(), 'ai-pack-'));
  try {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, 'package', name)), { recursive: true });
      writeFileSync(join(folder, 'package', name), text);
    }
    return execFileSync('tar', ['-czf', '-', '-C', folder, 'package']);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** An npm registry over TLS on loopback. With a token, it answers nothing without it. `base` is its path. */
export async function startRegistry(tls: Certificate, token?: string, base = '/'): Promise<MockRegistry> {
  const tarballs = new Map<string, Buffer>();
  const requests: string[] = [];
  const server = createServer(tls, (req, res) => {
    const path = decodeURIComponent(req.url ?? '');
    requests.push(`${req.method} ${path}`);
    const [name = '', file] = path.slice(base.length).split('/-/');
    const data = tarballs.get(name);
    if (token && req.headers.authorization !== `Bearer ${token}`) return res.writeHead(401).end('{}');
    if (!data || !path.startsWith(base)) return res.writeHead(404).end('{}');
    if (file) return res.end(data);
    const dist = {
      tarball: `https://${req.headers.host}${base}${name}/-/${name.split('/').pop()}-1.0.0.tgz`,
      integrity: `sha512-${createHash('sha512').update(data).digest('base64')}`,
    };
    const versions = { '1.0.0': { name, version: '1.0.0', dist } };
    return res.end(JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions }));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    requests,
    add(name, files) {
      tarballs.set(name, pack({ ...files, 'package.json': JSON.stringify({ name, version: '1.0.0' }) }));
    },
    close: () => server.close().closeAllConnections(),
  };
}
