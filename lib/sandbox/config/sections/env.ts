import * as v from 'valibot';
import { named, setting } from '../setting.ts';

const MAX_VALUE = 32 * 1024;
const MUST = 'must be text in quotes, or { from_host = "NAME" } to pass a variable of the host';

const literal = v.pipe(
  v.union([v.string(), v.number(), v.boolean()]),
  v.transform((value) => String(value).replaceAll('\r\n', '\n')),
  v.maxLength(MAX_VALUE, `must be at most ${MAX_VALUE} characters long`),
  v.excludes('\0', 'must not hold a NUL'),
);
const passed = v.strictObject({
  from_host: v.pipe(v.string(), v.trim(), v.regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable, without "$"')),
});

export const env = named(
  setting(v.union([literal, passed], MUST), {
    trust: (value) => typeof value !== 'string',
    risk: 'gives the sandbox the value of this variable of yours',
  }),
  {
    // The product's own commands inside need these as they are.
    pattern: /^(?!(?:HOME|PATH|__proto__|AGENT_INFRA_\w*)$)[A-Za-z_]\w{0,255}$/,
    must: 'must be named with letters, digits and "_", and cannot be HOME, PATH or AGENT_INFRA_*',
    limit: { count: 1000, of: 'variables' },
  },
);
