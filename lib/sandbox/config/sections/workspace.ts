import * as v from 'valibot';
import { setting, table } from '../setting.ts';
import { list, script, set, size, text, wholeNumber } from '../values.ts';

const GIB = 1024 ** 3;

/** A path or a glob from the top of the repository, which cannot lead out of it. */
const pattern = v.pipe(
  text,
  v.transform((path) => path.replace(/^(\.\/)+/, '').replace(/\/+$/, '')),
  v.regex(
    /^(?![/~])(?!(?:.*\/)?\.{1,2}(?:\/|$))./,
    'must be a path from the top of the repository, without "..", such as ".env" or "apps/*/.env"',
  ),
);

export const workspace = table({
  copy: setting(set(pattern), { adds: true, risk: 'copies these ignored files of your checkout into the sandbox' }),
  setup: setting(list(script), { trust: 'free' }),
  setup_inputs: setting(set(pattern), { default: [], adds: true, trust: 'free' }),
  after_setup: setting(list(script), { default: [], trust: 'free' }),
  ports: setting(set(wholeNumber(1, 65535)), { default: [], adds: true, trust: 'free' }),
  cache_size: setting(size(0, 64 * 1024 * GIB, 'must be a size such as "10g", or 0 (a bare number is GiB)'), {
    default: 10 * GIB,
    trust: 'user',
  }),
});
