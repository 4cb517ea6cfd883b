import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import type { World } from '../../support/index.ts';
import { privateCertificate, serve } from '../network/mocks.ts';
import { makeSshKey } from '../signing/keys.ts';

export const TOKEN = 'made-up-forge-token';

async function runBackend(world: World, req, res) {
  const { pathname, search } = new URL(req.url, 'https://forge');
  const env = {
    ...world.env,
    GIT_PROJECT_ROOT: world.root,
    GIT_HTTP_EXPORT_ALL: '1',
    GIT_PROTOCOL: req.headers['git-protocol'],
    HTTP_CONTENT_ENCODING: req.headers['content-encoding'],
    CONTENT_TYPE: req.headers['content-type'],
    PATH_INFO: pathname,
    QUERY_STRING: search.slice(1),
    REQUEST_METHOD: req.method,
    REMOTE_USER: 'ada',
  };
  const backend = spawn('git', ['http-backend'], { env, ...world.engine?.user, stdio: ['pipe', 'pipe', 'ignore'] });
  req.pipe(backend.stdin.on('error', () => {}));
  const reply = await buffer(backend.stdout);
  const end = reply.indexOf('\r\n\r\n');
  res.setHeader('content-type', /content-type: (.*)/i.exec(reply.subarray(0, end).toString())?.[1] ?? 'text/plain');
  res.end(reply.subarray(end + 4));
}

/** Serves the world's bare repositories over HTTPS, with LFS, to whoever has the token. */
export async function startForge(world: World) {
  const tls = privateCertificate();
  const lfs = new Map<string, Buffer>();
  const authorization = `Basic ${btoa(`ada:${TOKEN}`)}`;
  const { port } = await serve(async (req, res) => {
    if (req.headers.authorization !== authorization) return res.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const oid = /^\/content\/(.*)/.exec(req.url)?.[1];
    if (oid && req.method === 'PUT') lfs.set(oid, await buffer(req));
    if (oid) return res.end(lfs.get(oid));
    if (!req.url.includes('/info/lfs/')) return runBackend(world, req, res);
    if (!req.url.endsWith('/batch')) return res.writeHead(404).end();
    const { operation, objects } = await json(req);
    const action = (object) => ({ href: `${url}/content/${object.oid}`, header: { authorization } });
    res.setHeader('content-type', 'application/vnd.git-lfs+json');
    res.end(JSON.stringify({ objects: objects.map((each) => ({ ...each, actions: { [operation]: action(each) } })) }));
  }, tls);
  const url = `https://127.0.0.1:${port}`;
  await world.ok('git', ['config', '--global', 'http.sslCAInfo', world.write(join(world.root, 'ca.pem'), tls.cert)]);
  await world.ok('git', ['config', '--global', 'credential.helper', 'store']);
  world.write(join(world.home, '.git-credentials'), `${url.replace('//', `//ada:${TOKEN}@`)}\n`);
  return { url, lfs };
}

/** Gives the user a key for a real sshd, which ssh starts for each connection, and gives the server's address. */
export async function useSshServer(world: World) {
  const [hostKey, userKey] = [await makeSshKey(world, 'host'), await makeSshKey(world, 'login')];
  const server = [`HostKey ${hostKey.path}`, `AuthorizedKeysFile ${userKey.path}.pub`, 'StrictModes no', 'UsePAM no'];
  const serverFile = world.write(join(world.root, 'sshd_config'), `${server.join('\n')}\nSetEnv HOME=${world.home}\n`);
  // As root, sshd wants this folder, which its package leaves to the service manager.
  if (userInfo().uid === 0) await world.ok('mkdir', ['-p', '/run/sshd']);
  const known = world.write(join(world.home, '.ssh/known'), `forge.test ${readFileSync(`${hostKey.path}.pub`)}`);
  const client = [
    `IdentityFile ${userKey.path}`,
    `UserKnownHostsFile ${known}`,
    `ProxyCommand /usr/sbin/sshd -i -f ${serverFile}`,
  ];
  const clientFile = world.write(join(world.home, '.ssh/config'), `${client.join('\n')}\n`);
  await world.ok('git', ['config', '--global', 'core.sshCommand', `ssh -F ${clientFile}`]);
  return `${userInfo().username}@forge.test`;
}
