const MAX_REF_BYTES = 1024;
const MAX_PART_BYTES = 250;

/** Git's own rules for a ref's name, and the length that a file system can hold. */
export function isRefName(ref: string): boolean {
  const isPart = (part: string): boolean =>
    /^[^.]/.test(part) && !part.endsWith('.lock') && Buffer.byteLength(part) <= MAX_PART_BYTES;
  return (
    Buffer.byteLength(ref) <= MAX_REF_BYTES &&
    !/[\0-\x20\x7f~^:?*[\\]|\.\.|@\{|\.$|\p{Cs}/u.test(ref) &&
    ref.split('/').every(isPart)
  );
}

export function isBranchName(name: string): boolean {
  return isRefName(`refs/heads/${name}`) && !name.startsWith('-') && name !== 'HEAD' && name !== '@';
}

/** The existing branch beside which `branch` cannot be stored: `a` and `a/b`, or `Ada/x` and `ada/y` where case folds. */
export function clashingBranch(branch: string, existing: string[], foldsCase: boolean): string | undefined {
  const fold = (part: string): string => (foldsCase ? part.normalize('NFC').toLowerCase() : part);
  const mine = branch.split('/');
  return existing.find((other) => {
    const theirs = other.split('/');
    const at = mine.findIndex((part, index) => part !== theirs[index]);
    if (at < 0 || at === theirs.length) return other !== branch;
    return fold(mine[at] as string) === fold(theirs[at] as string);
  });
}
