import { setting, table, whenLooser } from '../setting.ts';
import { flag } from '../values.ts';

export const github = table({
  enabled: setting(flag, {
    default: false,
    trust: whenLooser([false, true]),
    risk: 'lets the sandbox act on GitHub as you',
  }),
});
