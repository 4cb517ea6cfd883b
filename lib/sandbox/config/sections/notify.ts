import { setting, table } from '../setting.ts';
import { flag, script } from '../values.ts';

export const notify = table({
  desktop: setting(flag, { default: false, trust: 'user' }),
  command: setting(script, { trust: 'user' }),
});
