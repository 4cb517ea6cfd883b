import { setting } from '../setting.ts';
import { set, word } from '../values.ts';

export const runtimes = setting(set(word), {
  trust: 'free',
  choices: async () => (await import('../../../runtimes/index.ts')).RUNTIME_NAMES,
});

async function agentNames(keys: string[][]): Promise<string[]> {
  const { BUILTIN_AGENTS } = await import('../../agents/resolve.ts');
  const builtIn = BUILTIN_AGENTS.flatMap(({ name, command }) => [name, command]);
  const defined = keys.flatMap(([table, name]) => (table === 'agents' && name ? name : []));
  return [...new Set([...builtIn, ...defined])];
}

export const tools = setting(set(word), {
  trust: (value, own) => own !== undefined && value.some((tool) => !own.includes(tool)),
  risk: 'adds an agent that you left out, with the use of its credentials',
  choices: agentNames,
});
