import { execFileSync } from 'node:child_process';
import { isatty } from 'node:tty';

/** Without GPG_TTY, gpg cannot ask for a passphrase on this terminal. */
export function letGpgAsk(): void {
  if (isatty(0)) process.env.GPG_TTY ||= execFileSync('tty', { stdio: ['inherit', 'pipe'], encoding: 'utf8' }).trim();
}
