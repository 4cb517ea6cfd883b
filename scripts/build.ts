import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type OutputChunk, type OutputOptions } from 'rolldown';
import { chunkNames } from './chunks.ts';

const dist = join(import.meta.dirname, '../dist');
const lib = join(import.meta.dirname, '../lib');

/** These take milliseconds each to load, so a named import of one is put off until it is used. */
const SLOW_IMPORT =
  /^let (\w+) = (require\("node:(?:child_process|crypto|dns\/promises|https?|http2|readline|tls|stream\/consumers)"\));$(?![\s\S]*^\1 = )/gm;

/** Node loads CommonJS sooner than modules. */
async function bundle(
  entries: Record<string, string>,
  target: string,
  options: OutputOptions = {},
): Promise<OutputChunk[]> {
  const { output } = await build({
    input: Object.fromEntries(Object.entries(entries).map(([name, file]) => [name, join(lib, file)])),
    platform: 'node',
    resolve: { mainFields: ['module', 'main'] },
    transform: { target },
    preserveEntrySignatures: 'allow-extension',
    checks: { ineffectiveDynamicImport: false },
    write: false,
    output: {
      format: 'cjs',
      entryFileNames: '[name].cjs',
      chunkFileNames: '[name]-[hash].cjs',
      dynamicImportInCjs: false,
      comments: false,
      strict: true,
      topLevelVar: true,
      ...options,
    },
  });
  return output.filter((file) => file.type === 'chunk');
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

const [host, ...others] = await Promise.all([
  bundle(
    {
      cli: 'cli/main.ts',
      index: 'index.ts',
      broker: 'sandbox/broker/main.ts',
      keeper: 'sandbox/broker/keeper-main.ts',
    },
    'node20',
    {
      codeSplitting: {
        includeDependenciesRecursively: false,
        groups: [{ name: chunkNames(lib), debugName: 'timed commands' }],
      },
    },
  ),
  bundle({ launcher: 'cli/launcher.ts' }, 'node20'),
  // One file each, for the oldest Node that a distribution's package manager may put in an image.
  ...Object.entries({
    worker: 'sandbox/worker/main.ts',
    'workspace-helper': 'sandbox/workspace/inside/main.ts',
    'agent-helper': 'sandbox/agents/inside/main.ts',
  }).map(([name, file]) => bundle({ [name]: file }, 'node18', { codeSplitting: false })),
]);

// Loading a program's entry runs it, so a command that took a function from the broker's file would become a broker.
const entries = host.filter(({ isEntry, name }) => isEntry && name !== 'index').map(({ fileName }) => fileName);
const borrower = host.find(({ imports, dynamicImports }) =>
  [...imports, ...dynamicImports].some((name) => entries.includes(name)),
);
if (borrower) throw new Error(`${borrower.fileName} loads an entry. See scripts/chunks.ts.`);

const hash = createHash('sha256');
await rm(dist, { recursive: true, force: true });
await mkdir(dist);
for (const { fileName, code } of [host, ...others].flat()) {
  const text = code.replace(SLOW_IMPORT, 'let $1 = new Proxy({}, { get: (_, name) => $2[name] });');
  hash.update(text);
  await writeFile(join(dist, fileName), text);
}
await writeFile(join(dist, 'LICENSES.txt'), await licencesOf(host.flatMap(({ moduleIds }) => moduleIds)));
const { version } = JSON.parse(await readFile(join(lib, '../package.json'), 'utf8'));
await writeFile(join(dist, 'build.json'), JSON.stringify({ version, id: hash.digest('hex').slice(0, 16) }));
