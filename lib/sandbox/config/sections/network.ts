import * as v from 'valibot';
import { setting, table, whenLooser } from '../setting.ts';
import { oneOf, set, wholeNumber, word } from '../values.ts';

const MODES = ['none', 'allowlist', 'full'] as const;

const host = v.pipe(
  word,
  v.regex(
    /^(?:(?:\*\.)?[\w-]+(?:\.[\w-]+)*\.?|\[[\da-f:.]+\])(?::\d{1,5})?$/,
    'must be a host with an optional port, such as "docs.example.com" or "*.example.org:8443"',
  ),
);

export const network = table({
  mode: setting(oneOf(MODES), { default: 'allowlist', trust: whenLooser(MODES), risk: 'opens more of the network' }),
  allow: setting(set(host), { default: [], adds: true, risk: 'lets the sandbox send data to this host' }),
  host_ports: setting(set(wholeNumber(1, 65535)), {
    default: [],
    adds: true,
    risk: 'lets the sandbox use this port of your machine',
  }),
});
