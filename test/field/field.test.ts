import { oneEngine } from '../support/index.ts';
import { fieldCases } from './suite.ts';

// test/long/field.long.ts repeats these on Docker, and with the newest git.
oneEngine('real repositories', fieldCases);
