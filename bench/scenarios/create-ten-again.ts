import { readyBox, timeCreate } from '../measure.ts';
import type { Scenario } from '../types.ts';
import ten from './create-ten.ts';

export default {
  ...ten,
  title: 'Ten creates at once, with the spares that ten earlier ones left',
  async prepare(field, column) {
    // Spares last only while a sandbox runs. The sample that is not kept is the earlier ten.
    await readyBox(field, column);
    return () => timeCreate(field, column, 10);
  },
} satisfies Scenario;
