// Installs every runtime for real, which takes minutes and gigabytes: `npm run test:toolchains`.
import { connect } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { beforeAll, expect, test } from 'vitest';
import { resolveRuntimes } from '../../lib/runtimes/index.ts';
import { runtimeSettings } from '../../lib/sandbox/host/runtime-hosts.ts';
import { shellLine } from '../../lib/sandbox/shared/text.ts';
import { useImages } from '../sandbox/image/fixture.ts';
import { privateCertificate, serve } from '../sandbox/network/mocks.ts';
import { ensureNodeImage, oneEngine } from '../support/index.ts';

const SCRIPTS = 'echo \'{"name":"p","scripts":{"go":"node -p 6*7"}}\' >package.json';
const JAVA = `echo 'class A { public static void main(String[] a) { System.out.println(6*7); } }' >A.java`;
/** Each builds and runs a program that prints 42, offline and as a user that the image does not know. */
const PROGRAMS = {
  node: `${SCRIPTS}; npm run -s go`,
  pnpm: `${SCRIPTS}; pnpm install >&2; pnpm -s run go`,
  yarn: `${SCRIPTS}; yarn install >&2; yarn -s run go`,
  c: `printf '#include <iostream>\\nint main() { std::cout << 6*7; }' >a.cc; make -s a; ./a`,
  java: `${JAVA}; javac A.java; jar cfe a.jar A A.class; mvn -q --version >&2; java -jar a.jar`,
  python: `uv venv -q --offline; python -m venv v; v/bin/pip --version >&2; .venv/bin/python -c 'import ssl, sqlite3; print(6*7)'`,
  go: `go mod init p 2>/dev/null; printf 'package main\\nimport "fmt"\\nfunc main() { fmt.Print(6*7) }' >a.go; go run .`,
  rust: `cargo init -q --name p --vcs none; echo 'fn main() { print!("{}", 6*7); }' >src/main.rs; cargo fmt; cargo clippy -q; cargo run -q`,
};

const ALL = ['node22', 'c', 'java21', 'python3.12', 'go', 'rust', 'pnpm', 'yarn'];
const YARN_4 = { name: 'Yarn 4', script: 'npm install --global --prefix /yarn @yarnpkg/cli-dist@4' };
/** Each asks for a package named `wanted`. Cargo first asks for its index's settings. */
const FETCHES = {
  maven: 'mvn -B p:wanted:1:goal',
  java: `echo 'class A { public static void main(String[] a) throws Exception { new java.net.URL("https://mirror.corp.test/wanted").openStream(); } }' >A.java; java A.java`,
  pip: 'pip download wanted',
  uv: 'uv venv; uv pip install wanted',
  go: 'go install corp.test/wanted@v1.0.0',
  cargo: 'cargo install --index sparse+https://mirror.corp.test/ wanted',
  yarn: 'echo {} >package.json; /yarn/bin/yarn add wanted',
};

oneEngine(
  'toolchains',
  (testEngine) => {
    const { world, client, ensure, inside, messages } = useImages(testEngine);

    function holds(title, names, image = async () => ({})) {
      const runtimes = resolveRuntimes(names, world.root);
      let id: string;
      beforeAll(async () => {
        ({ id } = await ensure({ runtimes, image: await image() }));
      }, 1_800_000);
      test.each(runtimes)(`$name passes its check and runs a program, ${title}`, async ({ family, check }) => {
        expect(check.judge(await inside(id, shellLine(check.argv)))).toBeUndefined();
        expect(await inside(id, `mkdir /tmp/p; cd /tmp/p; ${PROGRAMS[family]}`)).toBe('42');
      });
    }

    holds('on the default base', ALL);

    test.each(Object.entries(FETCHES))(
      '%s reaches a mirror through the proxy, trusting its CA',
      async (_tool, script) => {
        // uv refuses a server whose certificate is the authority's own.
        const tls = privateCertificate();
        const issue =
          'req -x509 -subj /CN=mirror -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:mirror.corp.test';
        const key = world.write(join(world.root, 'key.pem'), tls.key);
        const cert = await world.ok('openssl', [...issue.split(' '), '-key', key, '-CA', tls.file, '-CAkey', key]);
        const asked = [];
        const mirror = await serve(
          (request, response) => {
            asked.push(request.url);
            response.writeHead(404).end();
          },
          { cert, key: tls.key },
        );
        const proxy = await serve(() => {});
        proxy.server.on('connect', (request, socket) => {
          if (!request.url.startsWith('mirror.corp.test:')) return socket.destroy();
          socket.write('HTTP/1.1 200 OK\r\n\r\n');
          pipeline(socket, connect(mirror.port, '127.0.0.1'), socket, () => {});
        });
        const url = 'https://ann:made-up-password@mirror.corp.test/';
        world.write(
          join(world.home, '.m2/settings.xml'),
          `<mirror><id>m</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror>`,
        );
        const host = { ...process.env, PIP_INDEX_URL: url, GOPROXY: url, npm_config_registry: url };
        const access = {
          proxy: new URL(`http://127.0.0.1:${proxy.port}`),
          certificates: `${tls.cert}`,
          caFile: '/s/ca.pem',
          folder: '/s',
        };
        const runtimes = resolveRuntimes(ALL, world.root);
        const { env, files } = await runtimeSettings(runtimes, access, host);
        expect([...Object.values(env), ...Object.values(files)].join()).not.toContain('made-up-password');

        const folder = join(world.root, 'settings');
        for (const [name, data] of Object.entries({ ...files, 'ca.pem': tls.cert }))
          world.write(join(folder, name), data);
        const usual = {
          https_proxy: access.proxy.origin,
          HTTPS_PROXY: access.proxy.origin,
          SSL_CERT_FILE: access.caFile,
          NODE_EXTRA_CA_CERTS: access.caFile,
        };
        const flags = Object.entries({ ...usual, ...env }).map(([name, value]) => `--env=${name}=${value}`);
        const { id } = await ensure({ runtimes, steps: [YARN_4] });
        const args = [
          'run',
          '--rm',
          '--network=host',
          `--volume=${folder}:/s:ro`,
          '--workdir=/workspace',
          ...flags,
          id,
        ];
        const { output } = await world.run(testEngine.backend, [...args, 'sh', '-c', script]);
        expect(asked.join(), output).toMatch(/wanted|config\.json/);
      },
    );

    const ownBase = async () => ({ base: await ensureNodeImage(testEngine) });
    holds('on a base with another Node', ['node24', 'java17'], ownBase);
    holds('on a base with a newer Node', ['node20'], ownBase);

    /** An image like the default base, after some commands. */
    async function changedBase(script) {
      const folder = join(world.root, 'base');
      world.write(
        join(folder, 'Dockerfile'),
        `FROM docker.io/library/${await ensureNodeImage(testEngine)}\nRUN ${script}\nUSER 1000\n`,
      );
      return client('build', '--quiet', '--network=host', folder);
    }

    test("a base with only apt gets the distribution's Node, and the listed packages", async () => {
      const base = await changedBase('rm -rf /usr/local/bin/* /usr/local/lib/*');
      const { id } = await ensure({ image: { base, packages: ['jq'] } });
      expect(await inside(id, 'npm -v >&2; git -v >&2; node -p 6*7 | jq .')).toBe('42');
      const misspelt = ensure({ image: { base, packages: ['no-such-package'] } });
      await expect(misspelt).rejects.toThrow('Unable to locate package no-such-package');
    }, 900_000);

    test('a base with no package manager needs git, and can do without the rest', async () => {
      await expect(ensure({ image: { base: await changedBase('rm /usr/bin/apt-get') } })).rejects.toThrow(
        /none of apt.*install: git/s,
      );
      const base = await changedBase(
        'apt-get update && apt-get install -y --no-install-recommends git && rm /usr/bin/apt-get',
      );
      messages('notice');
      await client('tag', base, 'localhost:1/bare');
      await ensure({ image: { base: 'localhost:1/bare' }, refresh: true });
      expect(messages('notice')).toContainEqual(expect.stringMatching(/^The image lacks .*tmux/));
    }, 900_000);
  },
  ['docker', 'podman'],
);
