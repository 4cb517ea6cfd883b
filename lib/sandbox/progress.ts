export type ProgressEvent =
  /** A step has begun. */
  | { type: 'step'; message: string }
  /** A line of a step's own output, such as a build's. */
  | { type: 'log'; message: string }
  /** Something that the user should know, which is no failure. */
  | { type: 'notice'; message: string };

/** What every slow operation accepts. */
export interface Operation {
  signal?: AbortSignal;
  onProgress?: (event: ProgressEvent) => void;
}
