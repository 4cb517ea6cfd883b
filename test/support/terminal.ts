import { until } from './until.ts';

export interface TerminalOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** Defaults to a bash whose prompt is `host$ `. */
  command?: string[];
  columns?: number;
  rows?: number;
}

export interface Terminal {
  /** Types the text as it is, then Enter. */
  type(line: string): Promise<void>;
  /** Presses keys by their tmux names, such as `C-c` or `Down`. */
  sendKeys(...keys: string[]): Promise<void>;
  /** The screen and what has scrolled off it. */
  capture(): Promise<string>;
  /** Waits for text to show, and returns the screen. */
  waitFor(expected: string | RegExp, timeoutMs?: number): Promise<string>;
  resize(columns: number, rows: number): Promise<void>;
  /** Hangs up, as closing the window does. */
  close(): Promise<void>;
}

export async function openTerminal(
  tmux: (...args: string[]) => Promise<string>,
  options: TerminalOptions,
): Promise<Terminal> {
  const { command = ['PS1=host$ ', 'bash', '--norc', '--noprofile'], columns = 120, rows = 40 } = options;
  const size = (x: number, y: number): string[] => ['-x', String(x), '-y', String(y)];
  // tmux stands for the user's terminal here, so the program is not told that it runs in tmux.
  const program = ['env', '-u', 'TMUX', '-u', 'TMUX_PANE', 'TERM=xterm-256color', ...command];
  await tmux('set', '-g', 'remain-on-exit', 'on', ';', 'new-session', '-d', ...size(columns, rows), ...program);

  const capture = (): Promise<string> => tmux('capture-pane', '-p', '-J', '-S', '-');
  const shows = (screen: string, expected: string | RegExp): boolean =>
    typeof expected === 'string' ? screen.includes(expected) : expected.test(screen);
  const terminal: Terminal = {
    capture,
    async type(line) {
      // tmux takes a final semicolon for the end of its own command.
      await tmux('send-keys', '-l', '--', line.replace(/;$/, '\\;'));
      await terminal.sendKeys('Enter');
    },
    sendKeys: async (...keys) => void (await tmux('send-keys', ...keys)),
    async waitFor(expected, timeoutMs) {
      let screen = '';
      const check = async (): Promise<boolean> => {
        screen = await capture();
        return shows(screen, expected);
      };
      await until(check, { timeoutMs, intervalMs: 100 }).catch(() => {
        throw new Error(`The terminal never showed ${expected}:\n${screen.trimEnd()}`);
      });
      return screen;
    },
    resize: async (x, y) => void (await tmux('resize-window', ...size(x, y))),
    close: async () => void (await tmux('kill-server')),
  };
  if (!options.command) await terminal.waitFor('host$');
  return terminal;
}
