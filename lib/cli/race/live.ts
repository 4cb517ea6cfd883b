import type { Race, RaceOptions } from '../../sandbox/race/types.ts';
import { printable } from '../../sandbox/shared/text.ts';
import { clip } from '../fit.ts';
import { canRedraw, errorColors, printNotice } from '../output.ts';
import { raceTable, resultOf } from './rows.ts';

const REDRAW_MS = 250;

type View = Required<Pick<RaceOptions, 'onUpdate' | 'onProgress'>> & { close(): void };

function frame(race: Race): string[] {
  const { columns, rows } = process.stderr;
  const [width, room] = [columns || 80, Math.max(1, (rows || 24) - 3)];
  const { entrants } = race;
  const urgent = ({ phase }: Race['entrants'][number]): number => ['done', 'queued'].indexOf(phase);
  const shown = entrants.length > room ? entrants.toSorted((a, b) => urgent(a) - urgent(b)).slice(0, room) : entrants;
  const done = entrants.filter(({ phase }) => phase === 'done').length;
  const summary = `${done} of ${entrants.length} done. Ctrl-C stops the agents; the race can be resumed.`;
  return [...raceTable(race, shown, width, errorColors), errorColors.dim(clip(summary, width))];
}

/** A table that is drawn over itself. */
function redrawn(): View {
  let latest: Race | undefined;
  let drawn: string[] = [];
  const draw = (lines: string[]): void => {
    if (lines.join('\n') === drawn.join('\n')) return;
    const back = drawn.length > 0 ? `\x1b[${drawn.length}A` : '';
    process.stderr.write(`${back}\r\x1b[?7l${lines.map((line) => `\x1b[K${line}\n`).join('')}\x1b[?7h\x1b[J`);
    drawn = lines;
  };
  const timer = setInterval(() => latest && draw(frame(latest)), REDRAW_MS);
  return {
    onUpdate(race) {
      latest = race;
    },
    onProgress({ type, message }) {
      if (type !== 'notice') return;
      draw([]);
      printNotice(message);
    },
    close() {
      clearInterval(timer);
      draw([]);
    },
  };
}

/** A line for each change of phase. */
function logged(): View {
  const told = new Map<string, string>();
  return {
    onUpdate({ entrants }) {
      for (const entrant of entrants) {
        const [before, now] = [told.get(entrant.branch), resultOf(entrant)];
        if (before && before !== now) process.stderr.write(`${printable(entrant.branch)}: ${now}\n`);
        told.set(entrant.branch, now);
      }
    },
    onProgress: ({ type, message }) => type === 'notice' && printNotice(message),
    close() {},
  };
}

/** A race's progress, on stderr. */
export function liveView(): View {
  return canRedraw() ? redrawn() : logged();
}
