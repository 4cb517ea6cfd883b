import { once } from 'node:events';
import type { Key } from 'node:readline';
import type { Overview, OverviewRow } from '../../sandbox/activity/overview.ts';
import { toSandboxError } from '../../sandbox/shared/errors.ts';
import { colors } from '../output.ts';
import { ACTIONS, type Action, runCommand } from './actions.ts';
import { Screen } from './screen.ts';
import { frame } from './view.ts';

const REFRESH_MS = 2000;
const MESSAGE_MS = 8000;
const MOVES: Record<string, number> = { up: -1, k: -1, down: 1, j: 1, pageup: -10, pagedown: 10, home: -1e6, end: 1e6 };

type Work = Extract<Action, { work: unknown }>;

export class Dashboard {
  readonly #screen = new Screen(
    (key) => this.#press(key),
    () => this.#draw(),
  );
  #rows: OverviewRow[] = [];
  #selected = 0;
  #asking: Work | undefined;
  #message: { text: string; until: number } | undefined;
  #refreshing = Promise.resolve();
  #end = (): void => {};
  #timer: NodeJS.Timeout | undefined;
  #ended = false;

  constructor(
    private readonly overview: Overview,
    private readonly all: boolean,
  ) {}

  /** Returns when the user quits. What a key has begun is finished before the process ends. */
  async run(): Promise<void> {
    this.#rows = await this.overview.read();
    // Ctrl-C reaches us as a signal only while another command has the terminal, and is then meant for that.
    process.on('SIGINT', () => this.#screen.isOurs && this.#end());
    for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => this.#end());
    process.stdin.on('error', () => this.#end()).on('end', () => this.#end());
    this.#screen.enter();
    this.#draw();
    this.#timer = setTimeout(() => this.#refresh(), REFRESH_MS / 2);
    await new Promise<void>((resolve) => {
      // At once, so that no key that came with the last one is acted on.
      this.#end = (): void => {
        this.#ended = true;
        clearTimeout(this.#timer);
        resolve();
        this.#screen.leave();
      };
    });
  }

  #refresh(): void {
    const read = async (): Promise<void> => {
      clearTimeout(this.#timer);
      if (this.#ended || !this.#screen.isOurs) return;
      await this.overview.read().then(
        (rows) => this.#take(rows),
        (error) => this.#fail(error),
      );
      if (!this.#ended) this.#timer = setTimeout(() => this.#refresh(), REFRESH_MS);
    };
    this.#refreshing = this.#refreshing.then(read);
  }

  #take(rows: OverviewRow[]): void {
    const atWork = new Set(
      this.#rows.flatMap(({ record, info }) => (info.agent?.state === 'working' ? record.id : [])),
    );
    const due = rows.some(({ record, info }) => atWork.has(record.id) && info.agent?.state !== 'working');
    if (due && this.#screen.isOurs) process.stdout.write('\x07');
    const same = rows.findIndex(({ record }) => record.id === this.#rows[this.#selected]?.record.id);
    this.#rows = rows;
    this.#select(same < 0 ? this.#selected : same);
  }

  #select(index: number): void {
    this.#selected = Math.max(0, Math.min(index, this.#rows.length - 1));
    this.#draw();
  }

  #draw(): void {
    const message = this.#message && Date.now() < this.#message.until ? this.#message.text : undefined;
    const footer = this.#asking ? `(y/n) ${this.#asking.question}` : message;
    const state = { infos: this.#rows.map(({ info }) => info), selected: this.#selected, all: this.all, footer };
    this.#screen.draw(frame(state, this.#screen.size));
  }

  #say(text: string, forMs = MESSAGE_MS): void {
    this.#message = { text, until: Date.now() + forMs };
    this.#draw();
  }

  #fail(error: unknown): void {
    const { message, hint } = toSandboxError(error);
    this.#say(`${message} ${hint}`.replace(/\s+/g, ' '), Number.POSITIVE_INFINITY);
  }

  #press({ name = '', ctrl, meta }: Key): void {
    if (!this.#screen.isOurs) return;
    const [asked, row] = [this.#asking, this.#rows[this.#selected]];
    this.#asking = this.#message = undefined;
    if ((ctrl && name === 'c') || (name === 'q' && !asked)) this.#end();
    else if (asked && name === 'y') this.#work(asked);
    else if (!asked && row && !ctrl && !meta && Object.hasOwn(ACTIONS, name))
      this.#act(row, ACTIONS[name]?.(row) as Action);
    this.#select(this.#selected + (asked ? 0 : (MOVES[name] ?? 0)));
  }

  #act(row: OverviewRow, action: Action): void {
    if ('message' in action) this.#say(action.message);
    else if ('command' in action) void this.#lend(row, action.command);
    else if (action.question) this.#asking = action;
    else this.#work(action);
  }

  #work({ doing, work }: Work): void {
    this.#say(`${doing}…`, Number.POSITIVE_INFINITY);
    void work()
      .then(
        (done) => this.#say(done),
        (error) => this.#fail(error),
      )
      .then(() => this.#refresh());
  }

  async #lend(row: OverviewRow, command: string[] | Promise<string[]>): Promise<void> {
    this.#screen.leave();
    const toRead = await runCommand(row, command).catch((error) => this.#fail(error));
    if (this.#ended) return;
    if (toRead) {
      process.stdout.write(colors.dim('Press any key.'));
      await once(process.stdin.setRawMode(true).resume(), 'keypress');
      process.stdout.write('\r\x1b[K');
    }
    if (this.#ended) return void process.stdin.pause();
    this.#screen.enter();
    this.#draw();
    this.#refresh();
  }
}
