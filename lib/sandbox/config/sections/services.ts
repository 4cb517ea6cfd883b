import * as v from 'valibot';
import { named, setting, table } from '../setting.ts';
import { argument, list, set, text, variableName, wholeNumber } from '../values.ts';
import { reference } from './image.ts';

const folder = v.pipe(
  text,
  v.transform((path) => path.replace(/\/+$/, '')),
  v.regex(/^(?:\/(?!\.{1,2}(?:\/|$))[\w.@+ -]+)+$/, 'must be an absolute path in the service, such as "/data"'),
);
const user = v.pipe(
  text,
  v.regex(/^\w[\w.-]*(?::\w[\w.-]*)?$/, 'must be a user of the image, such as "mysql" or "999"'),
);
const variables = v.record(
  variableName,
  v.pipe(v.union([v.string(), v.number(), v.boolean()], 'must be text in quotes'), v.transform(String), argument),
  'must be a table of variables',
);
const risk = 'changes how the service runs';

export const services = named(
  table({
    image: setting(reference, { required: true, risk: 'pulls this image and runs it beside each sandbox' }),
    env: setting(variables, { risk }),
    command: setting(list(argument), { risk }),
    user: setting(user, { risk }),
    data: setting(set(folder), { default: [], trust: 'free' }),
    port: setting(wholeNumber(1, 65535), { trust: 'free' }),
    health: setting(text, { risk }),
    timeout: setting(wholeNumber(1, 3600), { default: 60, trust: 'free' }),
  }),
);
