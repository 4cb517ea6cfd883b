import { listTrash, purge } from '../lifecycle/trash.ts';
import { keepReserve } from '../state/reserve.ts';

/** After the command that started the broker, and before an idle one exits. */
const FIRST_MS = 2000;
const PAUSE_MS = 60 * 60 * 1000;

let busy = false;

export function isHousekeeping(): boolean {
  return busy;
}

async function tidy(): Promise<void> {
  for (const trashed of listTrash()) if (trashed.expired) await purge(trashed).catch(console.error);
  keepReserve();
}

/** Deletes expired trash now and then, where no command waits for it. */
export function keepHouse(afterMs: number = FIRST_MS): void {
  setTimeout(async () => {
    busy = true;
    await tidy().catch(console.error);
    busy = false;
    keepHouse(PAUSE_MS);
  }, afterMs);
}
