import * as v from 'valibot';
import { setting, table } from '../setting.ts';
import { flag, set, text } from '../values.ts';

const REGISTRY = /(?:[a-zA-Z0-9][a-zA-Z0-9.-]*(?::\d+)?\/)?/.source;
const PART = /[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*/.source;
const REFERENCE = new RegExp(`^${REGISTRY}${PART}(?:/${PART})*(?::\\w[\\w.-]{0,127})?(?:@sha256:[a-f0-9]{64})?$`);

/** Any other base brings its own `sh`, which the build runs with the build's network, as it would a Dockerfile's. */
const OFFICIAL = /^(?:docker\.io\/(?:library\/)?)?(?:alpine|debian|fedora|golang|node|python|rust|ubuntu)(?::[^/]*)?$/;

/** No option, path, URL or pattern; and no final "-", which tells apt to remove the package. */
const PACKAGE = /^[a-zA-Z0-9][\w+.-]*(?::[a-z0-9]+)?(?:=[\w+.:~-]+)?(?<!-)$/;

export const reference = v.pipe(
  text,
  v.regex(REFERENCE, 'must be an image reference in lower case, such as "node:22-slim"'),
);
const packageName = v.pipe(text, v.regex(PACKAGE, 'must be one package name, such as "jq" or "jq=1.6-2"'));
const networkName = v.pipe(text, v.regex(/^[a-zA-Z0-9][\w.-]*$/, 'must be a network of the engine, such as "host"'));

export const image = table({
  base: setting(reference, {
    rival: 'dockerfile',
    trust: (value, own) => value !== own && (own !== undefined || !OFFICIAL.test(value)),
    risk: "pulls this image and runs its programs during the build, outside the sandbox's network rules",
  }),
  dockerfile: setting(text, {
    rival: 'base',
    file: true,
    risk: "runs this file's build steps, outside the sandbox's network rules",
  }),
  packages: setting(set(packageName), { default: [], adds: true, trust: 'free' }),
  build_network: setting(networkName, {
    trust: (value, own) => value !== own && value !== 'none',
    risk: 'gives image builds this network',
  }),
  layer: setting(flag, { default: true, trust: 'free' }),
});
