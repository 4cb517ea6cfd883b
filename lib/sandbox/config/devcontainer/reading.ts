import { relative } from 'node:path';
import type { Problem, Source } from '../problems.ts';
import type { Devcontainer, Template } from './types.ts';
import { templateOf } from './variables.ts';

/** One devcontainer.json on its way to our settings. */
export class Reading {
  readonly result: Devcontainer;
  /** As our `[env]` table. */
  readonly env = new Map<string, string | { from_host: string }>();

  constructor(
    readonly source: Source,
    private readonly problems: Problem[],
  ) {
    this.result = { file: relative(source.folder, source.name), notApplied: {}, imageKeys: [], imageEnv: {} };
  }

  template(text: string): Template {
    return templateOf(text, this.source.folder);
  }

  skip(key: string, reason: string): void {
    this.result.notApplied[reason] = [...(this.result.notApplied[reason] ?? []), key];
  }

  refuse(path: string[], message: string, line?: number): void {
    this.problems.push({ source: this.source, path, message, line });
  }
}
