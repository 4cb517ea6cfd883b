import { Transform } from 'node:stream';

/**
 * The ways in which a server may write secrets back. Only whole secrets are masked: masking a part would let a
 * sandbox find a key letter by letter, by seeing which of its guesses come back masked.
 */
export function spellings(secrets: readonly string[]): string[] {
  const all = secrets.flatMap((secret) => {
    const json = JSON.stringify(secret).slice(1, -1);
    return [secret, json, json.replaceAll('/', '\\/'), encodeURIComponent(secret)];
  });
  return [...new Set(all)].filter(Boolean).sort((a, b) => b.length - a.length);
}

/** Keeps the length, so that a reply's framing still holds. */
export function mask(text: string, secrets: readonly string[]): string {
  return secrets.reduce((masked, secret) => masked.replaceAll(secret, '*'.repeat(secret.length)), text);
}

/** How much of the end of `text` could be the start of `secret`. */
function openEnd(text: string, secret: string): number {
  for (let at = text.indexOf(secret.charAt(0), text.length - secret.length + 1); at >= 0; ) {
    if (secret.startsWith(text.slice(at))) return text.length - at;
    at = text.indexOf(secret.charAt(0), at + 1);
  }
  return 0;
}

/** Masks secrets in a stream. An event ends in a blank line, which starts no secret, so none is ever held back. */
export function masking(secrets: readonly string[], onText?: (text: string) => void): Transform {
  let held = '';
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const text = mask(held + chunk.toString('latin1'), secrets);
      const ready = text.length - Math.max(0, ...secrets.map((secret) => openEnd(text, secret)));
      held = text.slice(ready);
      onText?.(text.slice(0, ready));
      done(null, Buffer.from(text.slice(0, ready), 'latin1'));
    },
    flush: (done) => done(null, Buffer.from(held, 'latin1')),
  });
}
