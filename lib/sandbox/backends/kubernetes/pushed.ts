// Remembers which images the registry has, so that a create need not ask it.
import { rmSync } from 'node:fs';
import { digest } from '../../state/hash.ts';
import { statePath } from '../../state/home.ts';
import { readCached, writeStored } from '../../state/store.ts';

const fileOf = (tag: string): string => statePath('cache', 'pushed', `${digest(tag)}.json`);

export function pushedImage(tag: string): string | undefined {
  return readCached<{ image: string }>(fileOf(tag))?.image;
}

export function rememberPush(tag: string, image: string): void {
  writeStored(fileOf(tag), { image });
}

export function forgetPushes(): void {
  rmSync(statePath('cache', 'pushed'), { recursive: true, force: true });
}
