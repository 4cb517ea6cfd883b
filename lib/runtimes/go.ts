import { firstPresent, hostsOf, minimumJudge, toolVersion } from './common.ts';
import type { HostRegistries, ReadFile, Runtime, RuntimeFamily } from './types.ts';

/** The public proxy redirects large modules to Google's storage, which is left out: anyone can have a bucket there. */
function hosts({ env, read }: HostRegistries): string[] {
  const saved = ['.config/go/env', 'Library/Application Support/go/env'].map(read).join('\n');
  const proxies = env.GOPROXY || /^GOPROXY=(.+)/m.exec(saved)?.[1] || 'https://proxy.golang.org';
  return hostsOf([...proxies.split(/[,|]/), 'https://sum.golang.org']);
}

/** Always the newest Go, which builds modules written for any older one. */
function needing(least?: string): Runtime {
  return {
    name: 'go',
    family: 'go',
    hosts,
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
