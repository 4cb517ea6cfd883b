import { firstPresent, hostsOf, minimumJudge, toolVersion, withoutLogins } from './common.ts';
import type { HostRegistries, ReadFile, Runtime, RuntimeFamily, ToolSettings } from './types.ts';

/** A setting of the user's, from the environment or from `go env -w`. */
function setting({ env, read }: HostRegistries, name: string): string | undefined {
  const saved = ['.config/go/env', 'Library/Application Support/go/env'].map(read).join('\n');
  return withoutLogins(env[name] || new RegExp(`^${name}=(.+)`, 'm').exec(saved)?.[1]);
}

/** The public proxy redirects large modules to Google's storage, which is left out: anyone can have a bucket there. */
function hosts(registries: HostRegistries): string[] {
  const proxies = setting(registries, 'GOPROXY') ?? 'https://proxy.golang.org';
  return hostsOf([...proxies.split(/[,|]/), 'https://sum.golang.org']);
}

function settings(registries: HostRegistries): ToolSettings {
  const names = ['GOPROXY', 'GOSUMDB', 'GOPRIVATE', 'GONOPROXY', 'GONOSUMDB'];
  return { env: Object.fromEntries(names.map((name) => [name, setting(registries, name)])) };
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

export const go: RuntimeFamily = { names: ['go'], runtime: () => needing(), detect };
