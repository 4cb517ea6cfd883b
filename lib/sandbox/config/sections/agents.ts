import * as v from 'valibot';
import { named, setting } from '../setting.ts';

export const agents = named(setting(v.record(v.string(), v.unknown()), { risk: 'defines an agent' }));
