import type { Scenario } from '../types.ts';
import { creating } from './create.ts';

export default {
  ...creating('Create and first command, 10,000 refs', true, 0.5),
  history: true,
  slow: true,
  backends: ['docker'],
} satisfies Scenario;
