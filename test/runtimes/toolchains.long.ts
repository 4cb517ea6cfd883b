// Installs every runtime for real, which takes minutes and gigabytes: `npm run test:toolchains`.
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { resolveRuntimes } from '../../lib/runtimes/index.ts';
import { shellLine } from '../../lib/sandbox/shared/text.ts';
import { useImages } from '../sandbox/image/fixture.ts';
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

    holds('on the default base', ['node22', 'c', 'java21', 'python3.12', 'go', 'rust', 'pnpm', 'yarn']);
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
