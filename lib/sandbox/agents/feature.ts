import { existsSync, readFileSync } from 'node:fs';
import { backendOf } from '../backends/index.ts';
import type { Mount } from '../backends/types.ts';
import type { Feature, FeatureContext } from '../features.ts';
import { packageFile, readTemplate } from '../package-files.ts';
import { INSIDE } from '../shared/layout.ts';
import { statePath } from '../state/home.ts';
import { accountEnvOf } from './access.ts';
import { aliasFiles } from './aliases.ts';
import { HELPER_FILE } from './helper.ts';
import { agentImageSteps, prefixOf } from './install.ts';
import { type Installed, installedAgents, mountedInstalls, recordInstalled } from './installed.ts';
import { resolveAgents } from './resolve.ts';
import { ensureSharedInstall, sweepSharedInstalls } from './shared-install.ts';
import { checkVersion, runSetup } from './verify.ts';

/** The agents whose folder a start has only just filled, and which so need no second look at the host's files. */
const justSeeded = new WeakMap<FeatureContext, Set<string>>();

/** Installs the agents, gives each its settings folder, and checks that each starts. */
export const agentsFeature: Feature = {
  async plan(config, engine, context) {
    const agents = resolveAgents(config);
    if (backendOf(engine).usesImages) return agentImageSteps(agents);
    for (const agent of agents) await ensureSharedInstall(engine, agent, context);
    return [];
  },

  async prepare(record, context) {
    const agents = resolveAgents(record.config);
    const mounts: Mount[] = [];
    const env: Record<string, string> = {};
    const installed: Installed[] = [];
    const seeded = new Set<string>();
    for (const agent of agents) {
      const { makeSettingsFolder, settingsFolder } = await import('./settings-folders.ts');
      if (await makeSettingsFolder(record, agent, context)) seeded.add(agent.name);
      const target = `${INSIDE.home}/${agent.configFolder}`;
      mounts.push({ source: settingsFolder(record, agent), target, readOnly: false, ours: true });
      const folder = record.image
        ? undefined
        : await ensureSharedInstall(record.engine, agent, { ...context, refresh: false });
      if (folder) mounts.push({ source: folder, target: prefixOf(agent), readOnly: true, ours: true });
      installed.push({ name: agent.name, folder });
      Object.assign(env, accountEnvOf(agent, record.config), agent.env);
    }
    justSeeded.set(context, seeded);
    recordInstalled(record, installed);
    if (context.refresh) await sweepSharedInstalls(mountedInstalls, context);
    const helper = readFileSync(packageFile('dist', HELPER_FILE), 'utf8');
    const activity = agents.length > 0 && { activity: readTemplate('activity.sh') };
    return { mounts, env, files: { ...aliasFiles(record.config), [HELPER_FILE]: helper, ...activity } };
  },

  async started(record, context) {
    const agents = installedAgents(record);
    if (agents.length === 0 && !existsSync(statePath('dotfiles'))) return [];
    const { followHost } = await import('./settings-folders.ts');
    const older = agents.filter(({ name }) => !justSeeded.get(context)?.has(name));
    await followHost(record, older, { ...context, sharedSkills: agents.length > 0 });
    const checks = await Promise.all(agents.map((agent) => checkVersion(record, agent, context)));
    for (const agent of agents) await runSetup(record, agent, context);
    return checks.filter((check) => check !== undefined);
  },
};
