import { totalmem } from 'node:os';
import { defaultLimits } from '../../backends/limits.ts';
import { setting, table } from '../setting.ts';
import { numeric, size, wholeNumber } from '../values.ts';

const MIN_MEMORY = 32 * 1024 ** 2;
const MAX_MEMORY = 64 * 1024 ** 4;
const MEMORY = 'must be a size from "32m" to "64t", such as "512m" or "4g" (a bare number is GiB)';

const memory = size(MIN_MEMORY, MAX_MEMORY, MEMORY);
const cpus = numeric('must be a number from 0.01 to 4096, such as 2 or 0.5', (count) => count >= 0.01 && count <= 4096);

const risk = 'raises the limit above your own, or above the default';

export const limits = table({
  cpus: setting(cpus, { trust: (value, own) => value > (own ?? value), risk }),
  memory: setting(memory, { trust: (value, own) => value > (own ?? defaultLimits(totalmem()).memory), risk }),
  pids: setting(wholeNumber(16, 4_194_304), {
    trust: (value, own) => value > (own ?? defaultLimits(totalmem()).pids),
    risk,
  }),
});
