import { realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { findProgram } from '../../backends/programs.ts';
import { unlessMissing } from '../../shared/errors.ts';
import { isWithin } from '../../shared/host-paths.ts';
import { isSecretName } from '../../shared/secrets.ts';
import type { Reading } from './reading.ts';
import type { Shape } from './shape.ts';
import { referencesOf, render } from './variables.ts';

/** These values are shown for trust, stored, and kept in the image's history, so a secret is never put in them. */
function textOf(reading: Reading, key: string, text: string): string {
  const template = reading.template(text);
  const values: Record<string, string | undefined> = {};
  for (const { from, name } of referencesOf(template)) {
    if (from !== 'host') continue;
    if (isSecretName(name)) reading.skip(`${name} in ${key}`, 'an image would keep the secret');
    else values[name] = process.env[name];
  }
  return render(template, values);
}

function textsOf(reading: Reading, key: string, table: Record<string, string | null>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(table).flatMap(([name, text]) =>
      text === null ? [] : [[name, textOf(reading, `${key}.${name}`, text)]],
    ),
  );
}

function pathOf(reading: Reading, key: string, written: string): string {
  return resolve(dirname(reading.source.name), textOf(reading, key, written));
}

function folderOf(reading: Reading, key: string[], written: string): string {
  const path = pathOf(reading, key.join('.'), written);
  const real = unlessMissing(() => realpathSync(path));
  const inside = real && isWithin(real, realpathSync(reading.source.folder));
  if (!inside || !statSync(real).isDirectory()) reading.refuse(key, 'must name a folder inside the repository');
  return path;
}

export function readImage(reading: Reading, shape: Shape): { base?: string; dockerfile?: string } {
  const { image, build } = shape;
  const written = build?.dockerfile ?? shape.dockerFile;
  if (!written) {
    if (build) reading.skip('build', 'it names no dockerfile');
    if (!image) return {};
    reading.result.imageKeys.push('image');
    return { base: textOf(reading, 'image', image) };
  }
  if (image) reading.skip('image', 'the Dockerfile is built instead');
  const args = textsOf(reading, 'build.args', build?.args ?? {});
  for (const name of Object.keys(args))
    if (!/^[\w.-]+$/.test(name)) reading.refuse(['build', 'args', name], 'is no name');
  const dockerfile = pathOf(reading, 'build.dockerfile', written);
  reading.result.imageKeys.push('build');
  reading.result.build = {
    dockerfile,
    context: folderOf(reading, ['build', 'context'], build?.context ?? shape.context ?? '.'),
    args,
    target: build?.target ? textOf(reading, 'build.target', build.target) : undefined,
  };
  return { dockerfile };
}

export function readFeatures(reading: Reading, { features, overrideFeatureInstallOrder }: Shape): void {
  const entries = Object.entries(features ?? {});
  if (entries.length === 0) return;
  if (!findProgram('devcontainer')) {
    reading.skip('features', 'run `npm install --global @devcontainers/cli`, then `ai sandbox rebuild`');
    return;
  }
  const idOf = (id: string): string => (/^[./]/.test(id) ? folderOf(reading, ['features', id], id) : id);
  const wanted = entries
    .filter(([, options]) => options !== 'false')
    .map(([id, options]) => {
      // A bare value is the version.
      const table = typeof options !== 'string' ? options : options === 'true' ? {} : { version: options };
      return [idOf(id), textsOf(reading, `features.${id}`, table)];
    });
  reading.result.imageKeys.push('features');
  reading.result.features = {
    wanted: Object.fromEntries(wanted),
    order: (overrideFeatureInstallOrder ?? []).map(idOf),
  };
}
