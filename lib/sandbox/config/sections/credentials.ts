import * as v from 'valibot';
import { named, setting } from '../setting.ts';

export const credentials = named(setting(v.record(v.string(), v.unknown()), { trust: 'user' }));
