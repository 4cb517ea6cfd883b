import type * as v from 'valibot';

/**
 * What a repository's file may do with a key.
 * - `free`: set it.
 * - `ask`: set it once the user has trusted the value.
 * - `user`: nothing. The key belongs in the user's own file.
 * - a function: decides between `free` (false) and `ask` (true), given the value that would hold without the repository.
 */
type TrustRule<T> = 'free' | 'ask' | 'user' | ((value: T, own: T | undefined) => boolean);

interface Rules<T> {
  /** Defaults to `ask`. */
  trust?: TrustRule<T>;
  /** Values that a repository's file cannot set, however much it is trusted. */
  onlyUser?: (value: T) => boolean;
  /** What the value lets happen, shown when trust is asked for. */
  risk?: string;
  /** A list that adds to the lists under it, instead of replacing them. Each entry is trusted on its own. */
  adds?: boolean;
  /** Must be there whenever its table is. */
  required?: boolean;
  /** A key of the same table that cannot be in one file with this one, and that this one replaces across files. */
  rival?: string;
  /** A path to a file. It is made absolute, and the file's content is part of what is trusted. */
  file?: boolean;
  /** The names that a list may hold, given every key that is set. Called only where the list is set. */
  choices?: (keys: string[][]) => Promise<string[]>;
}

/** One key of the file. */
export interface Setting<Input = unknown, Output = unknown, Fallback = unknown> extends Rules<unknown> {
  kind: 'setting';
  schema: v.GenericSchema<Input, Output>;
  fallback: Fallback;
}

/** A table with fixed keys. */
export interface Table<Keys extends Record<string, Node> = Record<string, Node>> {
  kind: 'table';
  keys: Keys;
}

/** What the keys of a named table may be, where they are not the usual lower-case names. */
export interface Naming {
  pattern: RegExp;
  must: string;
  limit: { count: number; of: string };
}

/** A table whose keys the user names, such as `[agents.<name>]`. */
export interface Named<Each extends Node = Node> {
  kind: 'named';
  each: Each;
  naming?: Naming;
}

export type Node =
  Setting | { kind: 'table'; keys: { [key: string]: Node } } | { kind: 'named'; each: Node; naming?: Naming };

export function setting<I, O>(
  schema: v.GenericSchema<I, O>,
  rules: Rules<O> & { default: NoInfer<O> },
): Setting<I, O, O>;
export function setting<I, O>(schema: v.GenericSchema<I, O>, rules: Rules<O> & { required: true }): Setting<I, O, O>;
export function setting<I, O>(schema: v.GenericSchema<I, O>, rules?: Rules<O>): Setting<I, O, undefined>;
export function setting(schema: v.GenericSchema, rules: Rules<unknown> & { default?: unknown } = {}): Setting {
  const { default: fallback, ...rest } = rules;
  return { kind: 'setting', schema, fallback, ...rest };
}

/** A trust rule for a key whose values are listed from the strictest to the loosest. */
export function whenLooser<T>(order: readonly T[]): (value: T, own: T | undefined) => boolean {
  return (value, own) => order.indexOf(value) > order.indexOf(own as T);
}

export function table<Keys extends Record<string, Node>>(keys: Keys): Table<Keys> {
  return { kind: 'table', keys };
}

export function named<Each extends Node>(each: Each, naming?: Naming): Named<Each> {
  return { kind: 'named', each, naming };
}

type Flat<T> = { [K in keyof T]: T[K] } & {};
type WithoutDefault<Keys> = { [K in keyof Keys]: Keys[K] extends { fallback: undefined } ? K : never }[keyof Keys];

/** A node's value once checked, with defaults filled in. */
export type Filled<N> =
  N extends Setting<infer _Input, infer Output>
    ? Output
    : N extends Table<infer Keys>
      ? Flat<
          { [K in Exclude<keyof Keys, WithoutDefault<Keys>>]: Filled<Keys[K]> } & {
            [K in WithoutDefault<Keys>]?: Filled<Keys[K]>;
          }
        >
      : N extends Named<infer Each>
        ? Record<string, Filled<Each>>
        : never;

/** A node's value as the user writes it. */
export type Written<N> =
  N extends Setting<infer Input>
    ? Input
    : N extends Table<infer Keys>
      ? { [K in keyof Keys]?: Written<Keys[K]> }
      : N extends Named<infer Each>
        ? Record<string, Written<Each>>
        : never;
