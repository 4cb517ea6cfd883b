import type { Scenario } from '../types.ts';
import { listing } from './ls.ts';

export default { ...listing(50), slow: true } satisfies Scenario;
