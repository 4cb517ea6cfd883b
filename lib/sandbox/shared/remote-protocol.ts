export interface PushRequest {
  remote: string;
  /** The ref to update on the remote. */
  ref: string;
  /** Empty for a deletion. */
  commit: string;
  /** In a forced push, the remote's commit that is to be replaced. */
  replaces?: string;
  dryRun: boolean;
}

export interface PushResult {
  /** Why the ref was not updated, in one line. */
  refused?: string;
  /** What the remote said, such as where to open a pull request. */
  messages: string;
}
