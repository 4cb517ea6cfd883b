/** The vendor's own sign-in, for subscriptions. */
export interface AgentLogin {
  /** The whole command, run inside with a terminal. */
  argv: string[];
  /** Where it leaves the credential, relative to the home folder. */
  credentialFile: string;
  /** What signing in, refreshing and calling the model on a subscription connect to. */
  hosts: string[];
  /** The loopback port that the browser is sent back to, where it is fixed. */
  callbackPort?: number;
}

/** All that the product knows of one agent. */
export interface AgentDefinition {
  /** Its name in `tools` and `--tool`. */
  name: string;
  title: string;
  /** The program. */
  command: string;
  /** An npm package, or a script that puts the program in `$PREFIX/bin`. */
  install: { npm: string } | { script: string };
  versionArgs: string[];
  /** Its settings folder, relative to the home folder. */
  configFolder?: string;
  /** The model providers that it can call, in order of preference. One credential is enough. */
  providers: string[];
  /** What it connects to by itself, besides the gateway. */
  hosts: string[];
  login?: AgentLogin;
  /** Arguments that turn its permission prompts off. */
  yolo: string[];
  /** All the arguments of a run with no terminal. `{prompt}` stands for the task. */
  headless: string[];
  /** Shell commands run inside once, after its settings are in place. */
  setup: string[];
}
