import type { Scenario } from '../types.ts';
import commit from './commit.ts';

export default {
  ...commit,
  title: 'The same commit, 10,000 refs',
  history: true,
  slow: true,
  backends: ['docker'],
} satisfies Scenario;
