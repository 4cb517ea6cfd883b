import { engineRun } from '../../backends/engine-cli.ts';
import { backendOf } from '../../backends/index.ts';
import { execInSandbox } from '../../exec/collect.ts';
import type { Feature, FeatureContext } from '../../features.ts';
import { INSIDE } from '../../shared/layout.ts';
import { printable } from '../../shared/text.ts';
import { render } from './variables.ts';

const MAX_NAMED = 30;

/** The commands that have started a stopped sandbox, and not made one or found it running. */
const restarted = new WeakSet<FeatureContext>();

export const devcontainerFeature: Feature = {
  plan({ devcontainer }, engine, { onProgress }) {
    if (!devcontainer) return undefined;
    const { file, notApplied, imageKeys, imageEnv } = devcontainer;
    const needImage = backendOf(engine).usesImages ? [] : [...imageKeys, ...Object.keys(imageEnv)];
    const lines = Object.entries({ ...notApplied, [`${engine.backend} has no image`]: needImage })
      .filter(([, keys]) => keys.length > 0)
      .map(
        ([reason, keys]) => `${keys.slice(0, MAX_NAMED).join(', ')}${keys.length > MAX_NAMED ? ', …' : ''}: ${reason}`,
      );
    const message = [`Using ${file}${lines.length > 0 ? ', but not:' : '.'}`, ...lines].map((line) => printable(line));
    onProgress?.({ type: 'notice', message: message.join('\n  ') });
    return undefined;
  },

  async prepare({ config, engine, image }) {
    const templates = Object.entries(config.devcontainer?.imageEnv ?? {});
    if (!image || templates.length === 0) return {};
    const args = ['image', 'inspect', '--format={{json .Config.Env}}', image];
    const lines: string[] = JSON.parse((await engineRun(engine, args, { timeoutMs: 60_000 })).stdout) ?? [];
    const values = { ...Object.fromEntries(lines.map((line) => line.split(/=(.*)/s))), HOME: INSIDE.home };
    return { env: Object.fromEntries(templates.map(([name, template]) => [name, render(template, values)])) };
  },

  async launched({ state }, context) {
    if (state !== 'creating') restarted.add(context);
  },

  async started(record, context) {
    const script = record.config.devcontainer?.postStart;
    if (script && restarted.has(context))
      await execInSandbox(record, { argv: ['sh', '-c', script], timeoutMs: 60_000 });
    return undefined;
  },
};
