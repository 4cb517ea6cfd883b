/** What the host's own package managers are set to use. Never a repository's settings, which are not trusted. */
export interface HostRegistries {
  /** The URLs of npm's default and scoped registries. */
  npm: string[];
  env: NodeJS.ProcessEnv;
  /** Reads a file by its path from the user's home. */
  read: ReadFile;
}

/** How a sandbox reaches the network. Every path and address is as the sandbox sees it. */
export interface Access {
  /** Absent where there is no proxy to use. */
  proxy?: URL;
  /** The CAs to trust, as PEM, and the file that holds them. */
  certificates: string;
  caFile: string;
  /** Where the `files` of the settings will be. */
  folder: string;
}

/** What a runtime's tools read besides the usual proxy and CA variables. Never a credential. */
export interface ToolSettings {
  env: Record<string, string | undefined>;
  files?: Record<string, string | Buffer>;
  /** By the name of a file, a second path for it, where no variable can name it. */
  places?: Record<string, string>;
}

/** A registry that the user's own settings name, for which the proxy may add their credential. */
export interface PrivateRegistry {
  /** Ends in a slash, and holds no login. */
  url: URL;
  /** The value of the Authorization header. A secret. */
  authorization?: string;
  /** What the stars in the URL's path stand for. A secret. */
  token?: string;
  /** Whether an install would GET a path of its server. Both are decoded, and `base` is the registry's own. */
  reads(path: string, base: string): boolean;
}

export interface Runtime {
  /** As it is written in `runtimes`, such as `node22`. */
  name: string;
  family: string;
  /** The major version, or major and minor. Absent where any will do. */
  version?: string;
  /** The repository's file that asked for it. Set only when it was not configured: a failed check is then a notice. */
  detectedFrom?: string;
  /** Its package registries, each as `host` or `host:port`. */
  hosts(registries: HostRegistries): string[];
  settings?(registries: HostRegistries, access: Access): ToolSettings;
  /** Shell commands that add it to an image, with the functions of `templates/image/functions.sh`. */
  install: string;
  check: {
    argv: string[];
    /** The problem with what the command printed, if there is one. */
    judge(stdout: string): string | undefined;
  };
}

/** Gives the text of a file in some folder, without a BOM and with LF line ends. */
export type ReadFile = (name: string) => string | undefined;

/** A language or tool, in all of its versions. */
export interface RuntimeFamily {
  /** The names that `runtimes` takes: the family's own, then one for each version. */
  names: string[];
  runtime(version?: string): Runtime;
  detect(read: ReadFile): Runtime | undefined;
  registries?(host: HostRegistries): PrivateRegistry[];
}
