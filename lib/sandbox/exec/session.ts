import { INSIDE } from '../shared/layout.ts';

const TERMINAL_VARIABLES =
  /^(TERM|COLORTERM|COLORFGBG|TERM_PROGRAM(_VERSION)?|LC_TERMINAL(_VERSION)?|TERMINAL_EMULATOR|VTE_VERSION|KITTY_WINDOW_ID|WT_SESSION|NO_COLOR|TZ)$/;

/** What tells programs which terminal they are on, and the time there. */
export function terminalEnv(): Record<string, string> {
  const passed = Object.entries(process.env).filter(([name, value]) => TERMINAL_VARIABLES.test(name) && value);
  return {
    TERM: 'xterm-256color',
    TZ: Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC',
    ...Object.fromEntries(passed),
  };
}

/** Runs a command on a terminal whose type the sandbox may not know. */
export function terminalArgv(argv: string[]): string[] {
  return ['sh', `${INSIDE.control}/terminal.sh`, ...argv];
}

/**
 * Runs a command, on a terminal, so that it survives the terminal. The same name attaches to it again. With no
 * command it is a shell: one that was left, or else a new one.
 */
export function sessionArgv(name = 'shell', argv: string[] = []): string[] {
  return ['sh', `${INSIDE.control}/session.sh`, name, ...argv];
}
