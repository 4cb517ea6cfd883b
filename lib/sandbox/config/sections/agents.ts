import * as v from 'valibot';
import { PROVIDER_IDS } from '../../credentials/providers.ts';
import { named, setting, table } from '../setting.ts';
import { list, oneOf, script, set, text, variableName } from '../values.ts';
import { host } from './network.ts';

const matching = (pattern: RegExp, must: string): v.GenericSchema<string, string> =>
  v.pipe(text, v.regex(pattern, must));
const relativePath = matching(
  /^(?!(?:.*\/)?\.{1,2}(?:\/|$))[\w.-]+(?:\/[\w.-]+)*$/,
  'must be a relative path without "..", such as ".config/tool"',
);
const npmPackage = matching(
  /^(?:@[\w.-]+\/)?[a-z0-9][\w.-]*(?:@(?!.*\.t(?:ar|gz|ar\.gz)$)[\w^~][\w.+-]*)?$/,
  'must be a package with an optional version, such as "@openai/codex@0.177.4"',
);
const variables = v.record(variableName, text, 'must be a table of variables');
const installs = "runs install steps with the network, outside the sandbox's network rules";
const runs = "changes what is run with the agent's credentials";

/** Defines an agent, or changes single facts of a built-in one. */
export const agents = named(
  table({
    command: setting(matching(/^\w[\w.-]*$/, 'must be the name of a program, without a folder'), { risk: runs }),
    npm: setting(npmPackage, { rival: 'install', risk: installs }),
    install: setting(script, { rival: 'npm', risk: installs }),
    version_args: setting(list(text), { risk: runs }),
    yolo: setting(list(text), { risk: runs }),
    headless: setting(list(text), { risk: runs }),
    setup: setting(list(script), { risk: runs }),
    env: setting(variables, { risk: runs }),
    config_folder: setting(relativePath, { risk: 'names the folder of your home that `copy` takes files from' }),
    copy: setting(set(relativePath), { risk: 'copies this from your settings folder into the sandbox' }),
    instructions: setting(relativePath, { risk: 'copies this from your settings folder into the sandbox' }),
    providers: setting(set(oneOf(PROVIDER_IDS)), { risk: 'lets the sandbox use your credentials for these' }),
    hosts: setting(set(host), { risk: 'lets the sandbox send data to these hosts' }),
  }),
);
