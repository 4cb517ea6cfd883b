import { oneEngine } from '../support/index.ts';
import { hostChanges } from './host-changes.ts';

oneEngine('changes on the host', hostChanges);
