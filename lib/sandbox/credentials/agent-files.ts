import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { unlessMissing } from '../shared/errors.ts';

export type Variables = Readonly<Record<string, string | undefined>>;

/** What one of an agent's files on the host says about keys, under the names of the matching variables. */
export interface AgentFile {
  path: string;
  variables: Variables;
}

export function agentFiles(env: Variables): AgentFile[] {
  const path = join(env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude'), 'settings.json');
  const text = unlessMissing(() => readFileSync(path, 'utf8'));
  return text ? [{ path, variables: JSON.parse(text).env ?? {} }] : [];
}
