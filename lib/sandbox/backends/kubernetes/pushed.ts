// Remembers which images the registry has, so that a create need not ask it.
import { rmSync } from 'node:fs';
import { digest } from '../../state/hash.ts';
import { statePath } from '../../state/home.ts';
import { readCached, writeStored } from '../../state/store.ts';

const fileOf = (tag: string): string => statePath('cache', 'pushed', `${digest(tag)}.json`);

export function pushedDigest(tag: string): string | undefined {
  return readCached<{ digest: string }>(fileOf(tag))?.digest;
}

export function rememberPush(tag: string, found: string): void {
  writeStored(fileOf(tag), { digest: found });
}

export function forgetPushes(): void {
  rmSync(statePath('cache', 'pushed'), { recursive: true, force: true });
}
