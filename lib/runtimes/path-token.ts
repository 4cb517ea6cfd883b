const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** No name of an organisation or a feed is this long and this mixed. */
function isToken(part: string): boolean {
  if (!/^[\w=-]{16,}$/.test(part)) return false;
  const isMixed = /\d.*[a-z]/i.test(part) && /[A-Z]/.test(part) && /[a-z]/.test(part);
  const hasRun = part.split(/[_-]/).some((run) => run.length >= 16 && /\d[a-z]/i.test(run));
  return isMixed || hasRun || UUID.test(part) || (part.match(/[a-z][A-Z]/g) ?? []).length > 4;
}

/** What a sandbox sees in a token's place. It is as long, so that a reply's framing still holds. */
export function starsFor(token: string): string {
  return '*'.repeat(token.length);
}

/** Gemfury, Cloudsmith and MyGet put a token in a registry's path. One that has another credential needs none there. */
export function hidePathToken(url: string, authorization?: string): { url: string; token?: string } {
  const token = authorization ? undefined : url.split('/').slice(3).find(isToken);
  return { url: token ? url.replace(`/${token}`, `/${starsFor(token)}`) : url, token };
}
