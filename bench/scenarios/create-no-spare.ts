import type { Scenario } from '../types.ts';
import { creating } from './create.ts';

export default {
  ...creating('Create and first command, no spare', false, 0.75),
  backends: ['docker', 'bubblewrap'],
} satisfies Scenario;
