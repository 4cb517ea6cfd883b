import { bestPeer, readyBox, SANDBOX_TOOLS, timeCreate } from '../measure.ts';
import type { Scenario } from '../types.ts';

/** `onDocker` and `onBubblewrap` are the most that may be taken of the best peer's time. */
export function creating(title: string, spare: boolean, onDocker: number, onBubblewrap?: number): Scenario {
  const limits = [['docker', onDocker] as const, ...(onBubblewrap ? [['bubblewrap', onBubblewrap] as const] : [])];
  return {
    title,
    columns: SANDBOX_TOOLS,
    async prepare(field, column) {
      field.world.configure({ spare });
      // Another sandbox is running, as on a working day. `create-cold` has none.
      await readyBox(field, column);
      return () => timeCreate(field, column);
    },
    targets: limits.flatMap(([engine, atMost]) =>
      (['ai CLI', 'ai library'] as const).map((column) => ({
        title: `${column.slice(3)} on ${engine} / best peer on docker`,
        value: (m) => m(engine, column) / bestPeer(m),
        atMost,
      })),
    ),
  };
}

export default creating('Create and first command', true, 0.5, 0.3);
