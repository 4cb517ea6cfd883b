import * as v from 'valibot';
import { formatRule, parseRule } from '../../network/rules.ts';
import { setting, table, whenLooser } from '../setting.ts';
import { oneOf, set, text, wholeNumber } from '../values.ts';

const MODES = ['none', 'allowlist', 'full'] as const;

const HOST = 'must be a host with an optional port, such as "docs.example.com" or "*.example.org:8443"';

/** In its one spelling, so that what the user is asked to trust is what the proxy will match. */
export const host = v.pipe(
  text,
  v.transform((entry) => {
    const rule = parseRule(entry);
    return rule ? formatRule(rule) : '';
  }),
  v.nonEmpty(HOST),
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
