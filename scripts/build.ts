import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type OutputFile, transform } from 'esbuild';

const dist = join(import.meta.dirname, '../dist');
const lib = join(import.meta.dirname, '../lib');
const common = { bundle: true, platform: 'node', outdir: dist, outExtension: { '.js': '.cjs' }, write: false } as const;

/** These take milliseconds each to load, so a named import of one is put off until it is used. */
const SLOW_IMPORT =
  /^var (import_\w+) = (require\("node:(?:child_process|crypto|dns\/promises|https?|http2|readline|tls|stream\/consumers)"\));$/gm;

/**
 * Node loads CommonJS sooner than modules, but esbuild splits only modules. So the host's code is split as modules,
 * which lets each command load only what it uses, and each chunk is then converted.
 */
async function toCommonJs(file: OutputFile): Promise<{ path: string; text: string }> {
  const { code } = await transform(file.text, {
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.dirname': '__dirname' },
  });
  return {
    path: file.path,
    text: code.replace(SLOW_IMPORT, 'var $1 = new Proxy({}, { get: (_, name) => $2[name] });'),
  };
}

/** The bundles hold other packages' code, and not all of those packages ship beside them. */
async function licencesOf(inputs: string[]): Promise<string> {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const texts = [...folders].sort().map(async (folder) => {
    const names = (await readdir(folder)).filter((name) => /^(licen[sc]e|notice)/i.test(name));
    const bodies = await Promise.all(names.map((name) => readFile(join(folder, name), 'utf8')));
    return [`===== ${folder.split('node_modules/').at(-1)}`, ...bodies].join('\n\n');
  });
  return (await Promise.all(texts)).join('\n\n');
}

const [host, worker, launcher] = await Promise.all([
  build({
    ...common,
    entryPoints: {
      cli: join(lib, 'cli/main.ts'),
      index: join(lib, 'index.ts'),
      broker: join(lib, 'sandbox/broker/main.ts'),
      keeper: join(lib, 'sandbox/broker/keeper-main.ts'),
    },
    format: 'esm',
    splitting: true,
    metafile: true,
    mainFields: ['module', 'main'],
  }),
  // One file, for the oldest Node that a distribution's package manager may put in an image.
  build({
    ...common,
    entryPoints: {
      worker: join(lib, 'sandbox/worker/main.ts'),
      'workspace-helper': join(lib, 'sandbox/workspace/inside/main.ts'),
      'agent-helper': join(lib, 'sandbox/agents/inside/main.ts'),
    },
    mainFields: ['module', 'main'],
    format: 'cjs',
    target: 'node18',
  }),
  build({
    ...common,
    entryPoints: [join(lib, 'cli/launcher.ts')],
    format: 'cjs',
    define: { 'import.meta.dirname': '__dirname' },
  }),
]);

const files = [
  ...(await Promise.all(host.outputFiles.map(toCommonJs))),
  ...worker.outputFiles,
  ...launcher.outputFiles,
];
const hash = createHash('sha256');
await rm(dist, { recursive: true, force: true });
await mkdir(dist);
for (const { path, text } of files) {
  hash.update(text);
  await writeFile(path, text);
}
await writeFile(join(dist, 'LICENSES.txt'), await licencesOf(Object.keys(host.metafile.inputs)));
const { version } = JSON.parse(await readFile(join(lib, '../package.json'), 'utf8'));
await writeFile(join(dist, 'build.json'), JSON.stringify({ version, id: hash.digest('hex').slice(0, 16) }));
