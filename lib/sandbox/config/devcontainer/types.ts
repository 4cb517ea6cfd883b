/** A variable whose value is not in the file. */
export interface Reference {
  from: 'host' | 'container';
  name: string;
  fallback: string;
}

/** A text in which all else has been substituted. */
export type Template = (string | Reference)[];

export interface BuildSettings {
  dockerfile: string;
  context: string;
  args: Record<string, string>;
  target?: string;
}

export interface Features {
  /** By id, the options. The id of one in the repository is its folder. */
  wanted: Record<string, unknown>;
  order: string[];
}

/** What a devcontainer.json asks for that no key of ours can say. */
export interface Devcontainer {
  /** From the top of the repository. */
  file: string;
  /** By reason, the keys. */
  notApplied: Record<string, string[]>;
  /** The keys that take effect only on a backend with images. */
  imageKeys: string[];
  build?: BuildSettings;
  features?: Features;
  /** Variables that build on the image's own. */
  imageEnv: Record<string, Template>;
  /** A line for `sh`, for each start after the first. */
  postStart?: string;
}
