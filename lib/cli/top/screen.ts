import { emitKeypressEvents, type Key } from 'node:readline';

/** The other screen, with no cursor and no wrapping. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';

/** The whole terminal, which can be lent to another program. It writes only the lines that have changed. */
export class Screen {
  #drawn: string[] | undefined;

  constructor(onKey: (key: Key) => void, onResize: () => void) {
    emitKeypressEvents(process.stdin);
    process.stdin.on('keypress', (_text, key: Key) => onKey(key));
    process.stdout.on('resize', () => {
      this.#drawn &&= [];
      onResize();
    });
    process.on('exit', () => this.leave());
  }

  get isOurs(): boolean {
    return this.#drawn !== undefined;
  }

  get size(): { width: number; height: number } {
    return { width: process.stdout.columns || 80, height: process.stdout.rows || 24 };
  }

  enter(): void {
    process.stdin.setRawMode(true).resume();
    process.stdout.write(ENTER);
    this.#drawn = [];
  }

  leave(): void {
    if (!this.#drawn) return;
    this.#drawn = undefined;
    process.stdout.write(LEAVE);
    process.stdin.setRawMode(false).pause();
  }

  draw(lines: string[]): void {
    const drawn = this.#drawn;
    if (!drawn) return;
    const text = lines.map((line, at) => (line === drawn[at] ? '' : `\x1b[${at + 1};1H\x1b[2K${line}`)).join('');
    if (text) process.stdout.write(text);
    this.#drawn = lines;
  }
}
