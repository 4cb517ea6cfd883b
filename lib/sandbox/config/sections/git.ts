import * as v from 'valibot';
import { setting, table, whenLooser } from '../setting.ts';
import { flag, oneOf, set, text } from '../values.ts';

const SIGNING = ['off', 'merge', 'auto'] as const;

const filter = v.pipe(text, v.regex(/^\w[\w.-]*$/, 'must be the name of a git filter, such as "lfs"'));

export const git = table({
  host_hooks: setting(flag, { default: false, trust: 'user' }),
  trusted_filters: setting(set(filter), { default: [], adds: true, trust: 'user' }),
  copy_history: setting(flag, { default: false, trust: 'user' }),
  push: setting(flag, {
    default: false,
    trust: whenLooser([false, true]),
    risk: 'lets the sandbox push its branch with your credentials',
  }),
  sign: setting(oneOf(SIGNING), {
    default: 'auto',
    trust: whenLooser(SIGNING),
    risk: "signs the sandbox's commits with your key",
  }),
});
