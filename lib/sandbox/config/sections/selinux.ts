import { setting, table } from '../setting.ts';
import { flag } from '../values.ts';

export const selinux = table({ relabel: setting(flag, { default: true, trust: 'user' }) });
