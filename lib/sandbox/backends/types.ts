import type { Duplex } from 'node:stream';
import type { Config } from '../config/types.ts';
import type { ImageRequest } from '../image/recipe.ts';
import type { Operation } from '../progress.ts';

export type BackendName = 'docker' | 'podman' | 'bubblewrap' | 'kubernetes' | 'host';

/** A backend that was found to work, and how to reach it again. A sandbox's record keeps it. */
export interface Engine {
  backend: BackendName;
  /** The program to run. */
  binary: string;
  version: string;
  /** Variables that pin the endpoint, so that a later change of context does not move the sandbox. */
  env: Record<string, string>;
  /** Whether the worker dials a mounted socket, or the host reaches it through the engine's `exec`. */
  channel: 'socket' | 'exec';
  /** Set where it shares no file system with this machine. Its plans then have volumes and no mounts. */
  remote?: boolean;
  rootless: boolean;
  /** Set where it runs in a VM on this machine, whose shared folders are slow. */
  vm?: boolean;
  /** Set on a Docker daemon with `userns-remap`, whose containers could not write the host user's files. */
  remapsUsers?: boolean;
  /** Whether SELinux labels confine its containers. */
  selinux: boolean;
  /** Set where this process is itself in one of the engine's containers: its mounts, which are all that the two share. */
  callerMounts?: Pick<Mount, 'source' | 'target'>[];
  /** The limits that it can enforce. */
  enforces: Record<keyof Limits, boolean>;
  /** What the machine or VM that runs the sandboxes has. */
  capacity: { cpus: number; memory: number };
  /** Replaces the defaults that follow from `capacity`. */
  defaultLimits?: Limits;
}

export interface Limits {
  cpus?: number;
  /** Bytes. */
  memory?: number;
  pids?: number;
}

export interface Mount {
  source: string;
  target: string;
  readOnly: boolean;
  /** Whether the source is in our state folder, so that it may be relabelled for SELinux. */
  ours: boolean;
  /** Set where the source is the name of an engine's volume. */
  volume?: boolean;
}

/** Names one sandbox to a backend. */
export interface Instance {
  /** Unique on the engine; the container's name. */
  name: string;
  /** A folder, which the sandbox cannot see, for the backend's own files. */
  folder: string;
}

/** Everything that is fixed when a sandbox starts. */
export interface Plan extends Instance {
  /** Absent on a backend that has no images. */
  image?: string;
  hostname: string;
  /** In order: a mount comes after the one that it lies in. Every source exists. */
  mounts: Mount[];
  /**
   * On a remote engine: folders, none inside another, that `user` can write and whose content outlives `stop` and
   * `remove`. A later plan of the same name finds them as they were.
   */
  volumes?: string[];
  /** Set where no earlier plan had this name, so that there are no volumes to look for. */
  firstStart?: boolean;
  /** Holds only limits that the engine enforces. */
  limits: Limits;
  shmBytes: number;
  /** Gives it a route to the outside, from a network namespace of its own. Otherwise it has only loopback. */
  network?: boolean;
  /** An engine's network to join, in place of that route. */
  engineNetwork?: string;
  /** Leaves only mounts and temporary folders writable. */
  readOnlyRoot?: boolean;
  ociRuntime?: string;
  /** Never a secret, since engines show it. The backend supplies PATH. */
  env: Record<string, string>;
  labels: Record<string, string>;
  /** Who owns every file that the sandbox makes: the host user, or on a remote engine a fixed one that is not root. */
  user: { uid: number; gid: number };
  /** Whether to relabel our own mounts where SELinux is on. */
  relabel: boolean;
  /** On Kubernetes. */
  kubernetes?: Config['kubernetes'];
  /** The long-lived main process, which runs under an init. */
  command: string[];
  /** What a backend with no images shows of the host, where `complete` has worked it out. */
  hostView?: {
    flags: string[];
    env: Record<string, string>;
    /** Changes when a file is replaced. A spare would still show the old program, and no longer hide a new secret. */
    identity: string;
  };
}

export type InstanceState = 'running' | 'stopped' | 'missing';

export interface Backend {
  /** Whether plans for it need an image. */
  usesImages: boolean;
  /** Gives the name of the image, on a backend that does not build and keep images itself. */
  image?(request: ImageRequest & { config: Config }, operation: Operation): Promise<string>;
  /** Whether `start` may be given a signal, since whatever it has made by then can be found. */
  interruptible?: boolean;
  /** Adds what it would take from the caller's environment, so that any process starts the same instance. */
  complete?(plan: Plan): Plan;
  /**
   * Starts the plan, and returns once its command has been launched. A stopped instance of an equal
   * plan is started again, any other stopped one is replaced, and a running one is left alone.
   */
  start(engine: Engine, plan: Plan, operation: Operation): Promise<void>;
  /** Runs a command inside through the engine, with its stdin and stdout as a stream. For the `exec` channel. */
  dial?(engine: Engine, instance: Instance, command: string[]): Duplex;
  /**
   * Takes the place of the first `dial` after a start, where an instance must prove its isolation. It gives the stream
   * only then, and throws otherwise. The command must say nothing until it has had input.
   */
  admit?(engine: Engine, instance: Instance, command: string[], operation: Operation): Promise<Duplex>;
  /** The state of each instance, in order. Throws ENGINE_DOWN where the engine does not answer. */
  states(engine: Engine, instances: Instance[]): Promise<InstanceState[]>;
  /** The end of what the main process printed, to explain a failed start. */
  lastWords(engine: Engine, instance: Instance): Promise<string>;
  /** Ends every process at once, and returns when they are gone. A stopped or missing instance is no error. */
  stop(engine: Engine, instance: Instance): Promise<void>;
  /** Stops the instance and deletes what the backend holds for it. A missing one is no error. */
  remove(engine: Engine, instance: Instance): Promise<void>;
  /** The names of the instances, running or not, that carry a label. */
  labelled(engine: Engine, label: string, value: string): Promise<string[]>;
  /** The storage behind `Plan.volumes`, which `start` makes with the plan's labels. */
  volumes?: {
    /** The names of the instances, present or not, whose storage carries a label. */
    labelled(engine: Engine, label: string, value: string): Promise<string[]>;
    /** Deletes for good the storage of an instance that has been removed. Missing storage is no error. */
    remove(engine: Engine, instance: Instance): Promise<void>;
  };
}
