// Installs every ecosystem's tools in one image, which takes minutes. The JavaScript packages come from the real
// registry, and all else from a private one that wants a login.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { privateCertificate, serve } from '../sandbox/network/mocks.ts';
import { createBox, ensureNodeImage, oneEngine, useWorld } from '../support/index.ts';

const PASSWORD = 'made-up-71c0de';
const BASIC = `Basic ${btoa(`ann:${PASSWORD}`)}`;
const json = JSON.stringify;
const sha256 = (data) => createHash('sha256').update(data).digest('hex');
const pom = (name, rest = '') =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>corp</groupId><artifactId>${name}</artifactId><version>1.0</version>${rest}</project>`;
const pyproject = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["answer"]\n';

const project = (origin) => ({
  '.gitignore': 'node_modules\ntarget\n.gradle\nbuild\n',
  '.agent-infra.toml': 'profiles.bare.workspace.setup = []\nprofiles.off.network.mode = "none"',
  'package.json': json({ dependencies: { ms: '2.1.3' } }),
  'yarn.lock': '',
  'bun/package.json': json({ dependencies: { ms: '2.1.2' } }),
  'bun/bun.lock': '',
  'uv/pyproject.toml': pyproject,
  'uv/uv.lock': '',
  'poetry/pyproject.toml': `${pyproject}[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "corp"\nurl = "${origin}/pypi/simple/"\n`,
  'poetry/poetry.lock': '',
  'services/pip/requirements.txt': 'answer==1.0\n',
  'go/go.mod': 'module app\ngo 1.21\nrequire corp.test/answer v1.0.0\n',
  'go/go.sum': '',
  'go/main.go': 'package main\nimport ("fmt"; "corp.test/answer")\nfunc main() { fmt.Print(answer.Is) }\n',
  'cargo/Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nanswer = "1"\n',
  'cargo/Cargo.lock': '',
  'cargo/src/main.rs': 'fn main() { print!("{}", answer::IS) }',
  // Where it is not detected: Maven's setup needs plugins from Maven Central, and a parent needs none.
  'examples/pom.xml': pom(
    'app',
    '<parent><groupId>corp</groupId><artifactId>parent</artifactId><version>1.0</version></parent>',
  ),
  'gradle/build.gradle': `plugins { id 'java' }\nrepositories { maven { url = '${origin}/maven' } }\ndependencies { implementation 'corp:answer:1.0' }\n`,
  'gradle/src/main/java/A.java': 'class A {}',
});

const LOCK = `rm yarn.lock */*.lock; yarn install; (cd bun; bun install); (cd uv; uv lock); (cd poetry; poetry lock)
  (cd go; go mod tidy); (cd cargo; cargo generate-lockfile); git add -A; git commit -qm Lock`;
const ANSWER = `-c 'import answer; print(answer.IS)'`;
/** Each prints 42 with no network. */
const USES = {
  yarn: `node -p 'require("ms")("42ms")'`,
  bun: `cd bun; test -d node_modules/ms; bun -p 'String(require("ms")("42ms"))'`,
  uv: `cd uv; uv run --offline python ${ANSWER}`,
  poetry: `cd poetry; poetry run python ${ANSWER}`,
  pip: `services/pip/.venv/bin/python ${ANSWER}`,
  go: 'cd go; go run .',
  cargo: 'cd cargo; cargo run -q --offline',
  gradle: 'cd gradle; gradle -q --no-daemon --offline compileJava >&2; echo 42',
};

oneEngine(
  'the detected setups',
  (engine) => {
    const world = useWorld(engine);
    let [first, box, filled, cached] = [];

    async function archive(kind, files) {
      const path = join(world.root, `archive.${kind}`);
      const script = `import io, json, sys, tarfile, zipfile
with zipfile.ZipFile(sys.argv[1], 'w') if sys.argv[1].endswith('zip') else tarfile.open(sys.argv[1], 'w:gz') as out:
  for name, text in json.loads(sys.argv[2]).items():
    if sys.argv[1].endswith('zip'): out.writestr(name, text)
    else: info = tarfile.TarInfo(name); info.size = len(text); out.addfile(info, io.BytesIO(text.encode()))`;
      await world.ok('python3', ['-c', script, path, json(files)], { cwd: world.root });
      return readFileSync(path);
    }

    async function packages(origin) {
      const wheel = await archive('zip', {
        'answer.py': 'IS = 42',
        'answer-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n',
        'answer-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
        'answer-1.0.dist-info/RECORD': '',
      });
      const crate = await archive('tgz', {
        'answer-1.0.0/Cargo.toml': '[package]\nname = "answer"\nversion = "1.0.0"\nedition = "2021"\n',
        'answer-1.0.0/src/lib.rs': 'pub const IS: u8 = 42;',
      });
      const [file, module] = ['answer-1.0-py3-none-any.whl', '/go/corp.test/answer/@v/v1.0.0'];
      return {
        '/pypi/simple/answer/': `<!DOCTYPE html><a href="${origin}/pypi/files/${file}#sha256=${sha256(wheel)}">${file}</a>`,
        [`/pypi/files/${file}`]: wheel,
        [`${module}.info`]: json({ Version: 'v1.0.0' }),
        [`${module}.mod`]: 'module corp.test/answer\n',
        [`${module}.zip`]: await archive('zip', { 'corp.test/answer@v1.0.0/a.go': 'package answer\nconst Is = 42\n' }),
        '/cargo/index/config.json': json({ dl: `${origin}/cargo/crates`, 'auth-required': true }),
        '/cargo/index/an/sw/answer': json({
          name: 'answer',
          vers: '1.0.0',
          deps: [],
          features: {},
          cksum: sha256(crate),
        }),
        '/cargo/crates/answer/1.0.0/download': crate,
        '/maven/corp/parent/1.0/parent-1.0.pom': pom('parent', '<packaging>pom</packaging>'),
        '/maven/corp/answer/1.0/answer-1.0.pom': pom('answer'),
        '/maven/corp/answer/1.0/answer-1.0.jar': await archive('zip', { 'answer.txt': '42' }),
      };
    }

    beforeAll(async () => {
      const tls = privateCertificate();
      let files = {};
      const { port } = await serve(({ url, headers }, response) => {
        if (headers.authorization !== (url.startsWith('/cargo') ? PASSWORD : BASIC))
          return response.writeHead(401).end();
        response.writeHead(url in files ? 200 : 404, url.endsWith('/') ? { 'content-type': 'text/html' } : {});
        response.end(files[url]);
      }, tls);
      const origin = `https://localhost:${port}`;
      files = await packages(origin);
      const settings = {
        '.config/pip/pip.conf': `[global]\nindex-url = https://ann:${PASSWORD}@localhost:${port}/pypi/simple\n`,
        '.config/go/env': `GOPROXY=${origin}/go\nGONOSUMDB=corp.test\n`,
        '.netrc': `machine localhost login ann password ${PASSWORD}\n`,
        '.cargo/config.toml': `source.crates-io.replace-with = "corp"\nregistries.corp.index = "sparse+${origin}/cargo/index/"\n`,
        '.cargo/credentials.toml': `[registries.corp]\ntoken = "${PASSWORD}"\n`,
        '.m2/settings.xml': `<settings><servers><server><id>corp</id><username>ann</username><password>${PASSWORD}</password></server></servers>
          <profiles><profile><id>work</id><repositories><repository><id>corp</id><url>${origin}/maven</url></repository></repositories></profile></profiles>
          <activeProfiles><activeProfile>work</activeProfile></activeProfiles></settings>`,
      };
      for (const [path, text] of Object.entries(settings)) world.write(join(world.home, path), text);
      world.env.CURL_CA_BUNDLE = tls.file;
      await ensureNodeImage(engine);
      const repo = await world.repo(project(origin));
      const create = (...args) => world.ai(['sandbox', 'create', ...args]);
      expect(await create('lock', '--profile', 'bare')).toMatchObject({ exitCode: 0 });
      first = await createBox(world, repo, 'lock');
      await first.sh(LOCK);
      await first.ai('sync');
      await world.git(repo, 'merge', '--ff-only', 'lock');
      filled = await create('fill');
      cached = await create('use', '--profile', 'off');
      box = await createBox(world, repo, 'use');
    }, 2_400_000);

    test('run, and are cached', async () => {
      expect(filled.output).toContain('setup ran');
      expect(cached.output, filled.output).toContain('setup cached');
      expect(await box.sh('git status --short')).toBe('');
    });

    test.each(Object.entries(USES))('leave %s ready to build with no network', async (_tool, script) => {
      expect(await box.sh(script)).toBe('42');
    });

    test('let Maven read the private repository, also without the variable that older ones ignore', async () => {
      const resolve =
        'cd examples; env -u MAVEN_ARGS mvn -q validate >&2; mvn -q validate >&2; ls ~/.m2/repository/corp/parent/1.0';
      expect(await first.sh(resolve)).toContain('parent-1.0.pom');
    });

    test('put no password in a sandbox or the cache', async () => {
      const secrets = ['-e', PASSWORD, '-e', BASIC.slice(6)];
      expect(await world.run('grep', ['-rlsF', ...secrets, world.state])).toMatchObject({ stdout: '' });
      expect(await box.sh('env')).not.toContain(PASSWORD);
    });
  },
  ['docker', 'podman'],
);
