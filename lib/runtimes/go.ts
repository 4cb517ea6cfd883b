import { firstPresent, hostsOf, minimumJudge, toolVersion, withoutLogins } from './common.ts';
import { isBelow, loginFor, registryAt } from './logins.ts';
import type { HostRegistries, PrivateRegistry, ReadFile, Runtime, RuntimeFamily, ToolSettings } from './types.ts';

const MODULE_FILE =
  /^([\w.~!-]+\/)+(@latest|@v\/(list|[\w.+!-]+\.(info|mod|zip)))$|^sumdb\/[\w.-]+\/(supported|latest|(lookup|tile)\/.+)$/;

/** A setting of the user's, from the environment or from `go env -w`. */
function setting({ env, read }: HostRegistries, name: string): string | undefined {
  const saved = ['.config/go/env', 'Library/Application Support/go/env'].map(read).join('\n');
  return env[name] || new RegExp(`^${name}=(.+)`, 'm').exec(saved)?.[1];
}

/** The public proxy redirects large modules to Google's storage, which is left out: anyone can have a bucket there. */
function hosts(registries: HostRegistries): string[] {
  const proxies = setting(registries, 'GOPROXY') ?? 'https://proxy.golang.org';
  return hostsOf([...proxies.split(/[,|]/), 'https://sum.golang.org']);
}

function settings(registries: HostRegistries): ToolSettings {
  const names = ['GOPROXY', 'GOSUMDB', 'GOPRIVATE', 'GONOPROXY', 'GONOSUMDB'];
  return { env: Object.fromEntries(names.map((name) => [name, withoutLogins(setting(registries, name))])) };
}

function registries(host: HostRegistries): PrivateRegistry[] {
  const reads = (path: string, base: string): boolean => isBelow(path, base, MODULE_FILE);
  const proxies = setting(host, 'GOPROXY')?.split(/[,|]/) ?? [];
  return proxies.flatMap((url) => registryAt(url.trim(), (given) => loginFor(host, given), reads));
}

/** Always the newest Go, which builds modules written for any older one. */
function needing(least?: string): Runtime {
  return {
    name: 'go',
    family: 'go',
    hosts,
    settings,
    install: 'install_toolchain go go-nocgo go go gofmt',
    check: {
      argv: ['env', 'GOTOOLCHAIN=local', 'go', 'version'],
      judge: minimumJudge('Go', /^go version go(\d[\d.]*)/, least),
    },
  };
}

function detect(read: ReadFile): Runtime | undefined {
  const file = firstPresent(read, ['go.work', 'go.mod']) ?? (toolVersion(read, 'go|golang') && '.tool-versions');
  return file
    ? { ...needing(/^go(?:lang)?[ \t]+(\d[\d.]*)/m.exec(read(file) ?? '')?.[1]), detectedFrom: file }
    : undefined;
}

export const go: RuntimeFamily = { names: ['go'], runtime: () => needing(), detect, registries };
