import { makePipes, type Pipe } from '../shared/pipes.ts';

/** Making pipes takes a process, so the worker keeps some ready. */
const BATCH = 12;

const stock: Pipe[] = [];
let restocking: Promise<void> | undefined;

export function stockPipes(): Promise<void> {
  restocking ??= makePipes(BATCH)
    .then((pipes) => void stock.push(...pipes))
    .finally(() => {
      restocking = undefined;
    });
  restocking.catch(() => {});
  return restocking;
}

/** Pipes for a command's stdin, stdout and stderr. */
export async function takePipes(): Promise<[Pipe, Pipe, Pipe]> {
  while (stock.length < 3) await stockPipes();
  const taken = stock.splice(0, 3) as [Pipe, Pipe, Pipe];
  if (stock.length < 6) setTimeout(stockPipes, 5);
  return taken;
}
