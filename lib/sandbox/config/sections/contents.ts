import * as v from 'valibot';
import { setting } from '../setting.ts';
import { set, word } from '../values.ts';

const name = v.pipe(word, v.regex(/^[a-z0-9][a-z0-9._-]*$/, 'must be a name of letters, digits, ".", "_" and "-"'));

export const runtimes = setting(set(name), { trust: 'free' });

export const tools = setting(set(name), {
  trust: (value, own) => own !== undefined && value.some((tool) => !own.includes(tool)),
  risk: 'adds an agent that you left out, with the use of its credentials',
});
