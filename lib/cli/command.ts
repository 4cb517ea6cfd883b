import { SandboxError } from '../sandbox/shared/errors.ts';

export interface OptionSpec {
  type: 'string' | 'boolean';
  short?: string;
  multiple?: boolean;
  /** What stands for the value in help, such as `n`. */
  value?: string;
  /** For completion. */
  choices?: readonly string[];
  help: string;
}

export type Values<O extends Record<string, OptionSpec>> = {
  [K in keyof O]?: O[K]['type'] extends 'boolean' ? boolean : O[K]['multiple'] extends true ? string[] : string;
};

export interface Command<O extends Record<string, OptionSpec> = Record<string, OptionSpec>> {
  /** The arguments, as help shows them: `<required>`, `[optional]`, and `…` for any number. */
  usage: string;
  /** What the first argument is, or each one for `<branch…>`. For completion. */
  completes?: 'sandbox' | 'branch' | 'removed';
  options: O;
  /**
   * The command runs another after its own first argument, so options end where that starts, and a failure of ours
   * exits with 125.
   */
  runsCommand?: boolean;
  /** Gives the exit code, where that is not 0. */
  run(args: string[], options: Values<O>): Promise<unknown>;
}

export function defineCommand<const O extends Record<string, OptionSpec>>(command: Command<O>): Command<O> {
  return command;
}

/** The places for a command's arguments. */
export function slotsOf({ usage }: Command): string[] {
  return usage.split(' ').filter((slot) => slot && !slot.includes('--'));
}

export const JSON_OPTION = { json: { type: 'boolean', help: 'Print only JSON' } } as const;

/** Exits with 2. */
export function usageError(message: string, hint = 'Add --help to see how the command is used.'): SandboxError {
  return new SandboxError('USAGE', message, hint);
}
