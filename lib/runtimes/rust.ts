import { cargoRegistries, hosts, settings } from './cargo-settings.ts';
import { firstPresent, minimumJudge, toolVersion } from './common.ts';
import type { ReadFile, Runtime, RuntimeFamily } from './types.ts';

/** Always the newest stable Rust, which builds crates written for any older one. */
function needing(least?: string): Runtime {
  return {
    name: 'rust',
    family: 'rust',
    hosts,
    settings,
    install: [
      "install_toolchain rust rust 'rust cargo rustfmt rust-clippy' cargo rustc rustdoc rustfmt cargo-fmt cargo-clippy clippy-driver",
      'install_compiler',
    ].join('\n'),
    // Away from the project, where rustup would first download the toolchain that it names.
    check: { argv: ['sh', '-c', 'cd / && cargo --version'], judge: minimumJudge('Rust', /^cargo (\d[\d.]*)/, least) },
  };
}

function detect(read: ReadFile): Runtime | undefined {
  const files = ['rust-toolchain.toml', 'rust-toolchain', 'Cargo.toml'];
  const file = firstPresent(read, files) ?? (toolVersion(read, 'rust') && '.tool-versions');
  const least = /^(?:(?:channel|rust-version)[ \t]*=[ \t]*["'])?(1\.[\d.]+)/m.exec(files.map(read).join('\n'))?.[1];
  return file
    ? { ...needing(least ?? /^[\d.]+/.exec(toolVersion(read, 'rust') ?? '')?.[0]), detectedFrom: file }
    : undefined;
}

export const rust: RuntimeFamily = { names: ['rust'], runtime: () => needing(), detect, registries: cargoRegistries };
