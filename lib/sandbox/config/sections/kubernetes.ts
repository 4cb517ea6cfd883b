import * as v from 'valibot';
import { setting, table } from '../setting.ts';
import { numeric, set, size, text, wholeNumber, word } from '../values.ts';

const MIB = 1024 ** 2;
const TIB = 1024 ** 4;

const objectName = v.pipe(
  word,
  v.regex(/^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/, 'must be a Kubernetes name: letters, digits, "-" and "."'),
);
const namespace = v.pipe(
  word,
  v.regex(/^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/, 'must be up to 63 letters, digits and "-"'),
);
const registry = v.pipe(
  word,
  v.transform((name) => name.replace(/\/$/, '')),
  v.regex(
    /^(?=localhost[:/]|[^/]*[.:])[a-z\d][a-z\d.-]*(:\d+)?(\/[a-z\d][\w.-]*)+$/,
    'must be a host and a repository, with no scheme or tag, such as "registry.example.com/me/sandboxes"',
  ),
);
const label = v.pipe(
  text,
  v.transform((pair) =>
    pair
      .split('=')
      .map((part) => part.trim())
      .join('='),
  ),
  v.regex(/^[\w./-]+=[\w.-]*$/, 'must be a label and its value, such as "kubernetes.io/arch=amd64"'),
);
const cpus = numeric('must be a number from 0.01 to 4096, such as 0.5', (count) => count >= 0.01 && count <= 4096);
const bytes = (example: string): ReturnType<typeof size> =>
  size(64 * MIB, 64 * TIB, `must be a size from "64m" to "64t", such as "${example}" (a bare number is GiB)`);

const where = { risk: 'chooses where your code and your cluster login are used' };
const costs = { trust: (value: number, own = 0) => value > own, risk: 'takes more of the cluster' };

export const kubernetes = table({
  context: setting(text, where),
  namespace: setting(namespace, where),
  registry: setting(registry, { risk: 'pushes your images there, and runs those that it finds there' }),
  pull_secret: setting(objectName, { risk: 'pulls images with that secret of the cluster' }),
  runtime_class: setting(objectName, { risk: 'chooses what isolates the sandbox from its node' }),
  node_selector: setting(set(label), { default: [], risk: 'chooses the nodes that sandboxes run on' }),
  storage_class: setting(objectName, { risk: 'chooses where your work is stored' }),
  storage: setting(bytes('10g'), { default: 10 * 1024 * MIB, ...costs }),
  cpu_request: setting(cpus, { default: 0.1, ...costs }),
  memory_request: setting(bytes('512m'), { default: 512 * MIB, ...costs }),
  patience: setting(wholeNumber(1, 86_400), { default: 15, trust: 'free' }),
});
