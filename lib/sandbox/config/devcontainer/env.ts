import { env as envSettings } from '../sections/env.ts';
import type { Reading } from './reading.ts';
import type { Shape } from './shape.ts';
import type { Template } from './types.ts';
import { referencesOf, render } from './variables.ts';

function apply(reading: Reading, key: string, name: string, template: Template): void {
  const references = referencesOf(template);
  const host = references.find(({ from }) => from === 'host');
  const extendsPath = name === 'PATH' && !host && references.some((each) => each.name === 'PATH');
  if (!extendsPath && !envSettings.naming?.pattern.test(name)) {
    reading.skip(key, 'a sandbox sets it itself, or it is no variable name');
  } else if (references.length === 0) reading.env.set(name, render(template));
  else if (!host) reading.result.imageEnv[name] = template;
  else if (template.length === 1) reading.env.set(name, { from_host: host.name });
  else reading.skip(key, "a host's variable is passed only as a whole value");
}

/** Both tables become the variables of every command. `remoteEnv` wins, and may build on `containerEnv`. */
export function readEnv(reading: Reading, { containerEnv, remoteEnv }: Shape): void {
  const container = new Map<string, Template>();
  for (const [name, text] of Object.entries(containerEnv ?? {})) {
    if (text !== null) container.set(name, reading.template(text));
  }
  for (const [name, template] of container) {
    if (!Object.hasOwn(remoteEnv ?? {}, name)) apply(reading, `containerEnv.${name}`, name, template);
  }
  for (const [name, text] of Object.entries(remoteEnv ?? {})) {
    if (text === null) continue;
    const template = reading
      .template(text)
      .flatMap((part) => (typeof part !== 'string' && part.from === 'container' && container.get(part.name)) || [part]);
    apply(reading, `remoteEnv.${name}`, name, template);
  }
}
