import { firstPresent, manifest, versionJudge } from './common.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

/** Packages whose presence in `package.json` means that `npm install` compiles. */
const NATIVE_TOOLS = ['node-gyp', 'node-addon-api', 'nan', 'node-pty'];

function runtime(): Runtime {
  return {
    name: 'c',
    family: 'c',
    // node-gyp downloads Node's headers.
    hosts: () => ['nodejs.org'],
    // node-gyp runs on Python.
    install: 'install_compiler python3',
    check: { argv: ['cc', '-dumpversion'], judge: versionJudge('The C compiler', /^(\d[\d.]*)/) },
  };
}

function detect(read: ReadFile): Runtime | undefined {
  const { dependencies, devDependencies } = manifest(read);
  const names = Object.keys(Object.assign({}, dependencies, devDependencies));
  const file =
    firstPresent(read, ['binding.gyp', 'CMakeLists.txt', 'configure.ac', 'meson.build']) ??
    (names.some((name) => NATIVE_TOOLS.includes(name)) ? 'package.json' : undefined);
  return file ? { ...runtime(), detectedFrom: file } : undefined;
}

export const c: RuntimeFamily = { names: ['c'], runtime, detect };
