/** What the host's own package managers are set to use. Never a repository's settings, which are not trusted. */
export interface HostRegistries {
  /** The URLs of npm's default and scoped registries. */
  npm: string[];
  env: NodeJS.ProcessEnv;
  /** Reads a file by its path from the user's home. */
  read: ReadFile;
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
}
