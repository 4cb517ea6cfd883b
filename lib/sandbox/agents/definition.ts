import type { CredentialSettings } from '../credentials/apis/api.ts';
import type { CredentialSource, ProviderId } from '../credentials/providers.ts';
import type { Narration } from './narration.ts';
import type { Table } from './seed/merge.ts';

/** The vendor's own sign-in, for subscriptions. */
export interface AgentLogin {
  /** The whole command, run inside. */
  argv: string[];
  /** Where it leaves the credential, relative to the home folder. */
  credentialFile: string;
  /** What signing in connects to. Only the login's own sandbox may reach them. */
  hosts: string[];
  /** The hosts of the pages that it may open in the user's browser. */
  pageHosts: string[];
  /** Prints the id and the public "secret" of the CLI's OAuth client, where renewing a token needs both. */
  clientScript?: string;
}

/** What a definition makes its settings files from. */
export interface SettingsContext {
  /** A JSON or TOML file of the host's, as it is; empty if missing. A relative path is in the agent's host folder. */
  read(path: string): Promise<Table>;
  /** Those keys of a host table, with secrets left out and host paths rewritten. */
  carry(table: unknown, keys: readonly string[]): Table;
  /** The host's environment. */
  env: NodeJS.ProcessEnv;
  /** The host's main checkout. */
  repoRoot: string | undefined;
  /** The agent's providers, each with the credential that the gateway would use. */
  credentials: Map<ProviderId, CredentialSource | undefined>;
  /** The user's `[credentials.*]` tables. */
  providerSettings: CredentialSettings;
}

/** All that the product knows of one agent. */
export interface AgentDefinition {
  /** Its name in `tools` and `--tool`. */
  name: string;
  title: string;
  /** The program. */
  command: string;
  /** An npm package, or a script that puts the program in `$PREFIX/bin`. Absent where the image has it already. */
  install?: { npm: string } | { script: string };
  versionArgs: string[];
  /** Its settings folder, relative to the home folder. Each sandbox has one of its own mounted there. */
  configFolder: string;
  /** The host's settings folder, where a variable has moved it. */
  movedTo?(env: NodeJS.ProcessEnv): string | undefined;
  /** The files and folders that are copied from the host's settings folder. `*.md` stands for all such files. */
  copy: string[];
  /** The file of standing instructions, which gets a note on the sandbox, and host files to prefer or fall back on. */
  instructions?: { file: string; sources?: string[] };
  /** Its JSON and TOML files by name: the user's settings, first-run state, and the way to the gateway. */
  settings(context: SettingsContext): Promise<Record<string, Table>>;
  /** Set for every process in the sandbox. What depends on the credential belongs in `settings`, which can change. */
  env: Record<string, string>;
  /** The model providers that it can call, its vendor first. One credential is enough. */
  providers: ProviderId[];
  /** The provider whose subscription it may use, as that vendor's own CLI. */
  subscription?: ProviderId;
  /** What it connects to by itself, besides the gateway. */
  hosts: string[];
  login?: AgentLogin;
  /** More variables, for an account that `settings` cannot select. Shells get them from the next start. */
  accountEnv?(credentials: SettingsContext['credentials']): Record<string, string>;
  /** Arguments that turn its permission prompts off. */
  yolo: string[];
  /** A short name for `<command>-yolo` in the sandbox's shell. */
  alias?: string;
  /** All the arguments of a run with no terminal. The task goes where `{prompt}` is, or else to stdin. */
  headless?: string[];
  /** Arguments that make a headless run print events, and the text and token counts in those. */
  events?: { args: string[]; short?: string; narrate(line: string): Narration };
  /** Shell commands run inside once, after its settings are in place. */
  setup: string[];
}
