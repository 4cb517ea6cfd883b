import { SandboxError } from '../shared/errors.ts';
import { printable } from '../shared/text.ts';

export const MAX_PAYLOAD_BYTES = 1024 * 1024;

const ID = '(?:[0-9a-f]{40}|[0-9a-f]{64})';
const PERSON = '[^<>\\n]* <[^<>\\n]*>';
const WHEN = '\\d{1,19} [+-]\\d{4}';
/** What git, Jujutsu and GitButler put after the committer. A value goes on in lines that start with a space. */
const EXTRA = '(?:encoding|mergetag|change-id|gitbutler-[a-z-]+) [^\\n]*\\n(?: [^\\n]*\\n)*';

const SHAPES = [
  `^tree ${ID}\\n(?:parent ${ID}\\n)*author ${PERSON} ${WHEN}\\ncommitter (${PERSON}) ${WHEN}\\n(?:${EXTRA})*\\n`,
  `^object ${ID}\\ntype (?:commit|tag|tree|blob)\\ntag [^\\x00-\\x20\\x7f]+\\ntagger (${PERSON}) ${WHEN}\\n\\n`,
].map((shape) => new RegExp(shape));

/**
 * Refuses anything but an unsigned commit or tag that `identity` (`Name <email>`) makes. A signature over other text
 * could pass for a signed mail, release file or push certificate. The author may be anyone, as after a cherry-pick.
 */
export function checkPayload(payload: Buffer, identity: string): void {
  if (payload.length > MAX_PAYLOAD_BYTES) {
    throw new SandboxError('SIGN_REFUSED', 'The commit or tag is larger than 1 MiB.', 'Shorten its message.');
  }
  // Latin-1 keeps one character for each byte, whatever the message's encoding.
  const text = payload.toString('latin1');
  const maker = SHAPES.map((shape) => shape.exec(text)?.[1]).find(Boolean);
  if (maker === undefined || text.includes('\0')) {
    const message = 'The host signs only well-formed git commits and tags.';
    throw new SandboxError('SIGN_REFUSED', message, 'Sign anything else on the host.');
  }
  const claimed = Buffer.from(maker, 'latin1');
  if (!claimed.equals(Buffer.from(identity))) {
    const message = `The host signs only as ${identity}, not as ${printable(claimed.toString().slice(0, 200))}.`;
    const hint = 'Undo the change to user.name or user.email in the sandbox; if the host changed, restart the sandbox.';
    throw new SandboxError('SIGN_REFUSED', message, hint);
  }
}
