import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Script } from 'node:vm';
import { installedBuild, packageFile } from '../sandbox/package-files.ts';
import { writeAtomic } from '../sandbox/shared/atomic-write.ts';
import { hasStateFolder, makePrivateFolder, statePath } from '../sandbox/state/home.ts';

// Finding and compiling its code would take a short command longer than its work does. So this loads the bundle's
// chunks itself, and keeps V8's code for each command. Node's own compile cache needs Node 22, and holds no function
// that was first compiled while running.

interface Header {
  version: 1;
  /** V8 checks only a source's length, so the code is good for exactly this build. */
  key: string;
  /** By chunk, the bytes of its source and of its code, which follow in that order. */
  sizes: Record<string, [number, number]>;
}

type Cached = [source: Buffer, code: Buffer];

const key = `${installedBuild().id} ${process.version} ${process.arch}`;
const [, , group, command = ''] = process.argv;
const cachePath =
  group === 'sandbox' && /^[a-z]{2,10}$/.test(command) && hasStateFolder()
    ? statePath('cache', `code-${command}`)
    : undefined;

function readCache(path: string): Map<string, Cached> {
  try {
    const data = readFileSync(path);
    let end = data.indexOf('\n') + 1;
    const header: Header = JSON.parse(data.toString('utf8', 0, end));
    const next = (size: number): Buffer => {
      end += size;
      return data.subarray(end - size, end);
    };
    const entries = Object.entries(header.sizes).map(([name, sizes]) => [name, sizes.map(next) as Cached] as const);
    return new Map(header.key === key && end === data.length ? entries : []);
  } catch {
    return new Map();
  }
}

const cached = cachePath ? readCache(cachePath) : new Map<string, Cached>();
const chunks = new Map<string, { source: Buffer; script: Script; exports: unknown }>();
const dist = packageFile('dist');
let stale = false;

function load(name: string): unknown {
  if (!name.startsWith('./')) return require(name);
  const known = chunks.get(name);
  if (known) return known.exports;
  const filename = dist + name.slice(1);
  const [source, cachedData] = cached.get(name) ?? [readFileSync(filename)];
  const wrapped = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
  const chunk = { source, script: new Script(wrapped, { filename, cachedData }), exports: {} };
  stale ||= chunk.script.cachedDataRejected !== false;
  chunks.set(name, chunk);
  chunk.script.runInThisContext()(chunk.exports, load, chunk, filename, dist);
  return chunk.exports;
}

process.on('exit', (exitCode) => {
  // A command that failed, or that only showed its help, has compiled little of what it usually runs.
  if (!stale || !cachePath || exitCode !== 0 || process.argv.includes('--help') || !existsSync(statePath('run')))
    return;
  for (const [name, { source, script }] of chunks) cached.set(name, [source, script.createCachedData()]);
  const header: Header = {
    version: 1,
    key,
    sizes: Object.fromEntries([...cached].map(([name, [source, code]]) => [name, [source.length, code.length]])),
  };
  try {
    makePrivateFolder(dirname(cachePath));
    writeAtomic(cachePath, Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), ...[...cached.values()].flat()]));
  } catch {
    // The command has succeeded, and the next one is only slower for this.
  }
});

load('./cli.cjs');
