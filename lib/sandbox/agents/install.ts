import type { ImageStep } from '../image/recipe.ts';
import { INSIDE } from '../shared/layout.ts';
import { shellLine, shellQuote } from '../shared/text.ts';
import type { AgentDefinition } from './definition.ts';

/** Where an agent is installed, as sandboxes see it. */
export function prefixOf({ name }: AgentDefinition): string {
  return `${INSIDE.agents}/${name}`;
}

function npmInstall(spec: string): string {
  // npm 12 runs no install script unasked, and some agents put their program in place with one.
  const flags = ['--global', '--no-audit', '--no-fund', `--allow-scripts=${spec.replace(/(?!^)@.*/, '')}`];
  return `npm_config_update_notifier=false npm install --prefix "$PREFIX" ${shellLine([...flags, spec])}`;
}

/** The shell commands that install an agent under its prefix. Nothing for one that has no install step. */
export function installScript(agent: AgentDefinition): string | undefined {
  const { install, command } = agent;
  if (!install) return undefined;
  return [
    `export PREFIX=${shellQuote(prefixOf(agent))}`,
    'mkdir -p "$PREFIX/bin"',
    'npm' in install ? npmInstall(install.npm) : `sh -ec ${shellQuote(install.script)}`,
    `[ -x "$PREFIX/bin/${command}" ] || { echo "The install left no program at $PREFIX/bin/${command}."; exit 1; }`,
  ].join('\n');
}

/** One cached image layer for each agent, in an order that does not depend on that of `tools`. */
export function agentImageSteps(agents: readonly AgentDefinition[]): ImageStep[] {
  return agents
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((agent) => {
      const script = installScript(agent);
      if (!script) return [];
      const npm = agent.install && 'npm' in agent.install ? 'has npm || install_packages npm\n' : '';
      const link = `mkdir -p /usr/local/bin && ln -sf "$PREFIX/bin/${agent.command}" /usr/local/bin/`;
      return [{ name: agent.title, script: `${npm}${script}\n${link}` }];
    });
}
