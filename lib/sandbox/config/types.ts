import type { BackendName, Limits } from '../backends/types.ts';

/** The settings in force: the TOML's own shape as plain JSON, with defaults filled in. */
export interface Config {
  backend: 'auto' | BackendName;
  engine?: string;
  channel?: 'socket' | 'exec';
  /** Absent: detect them from the repository. */
  runtimes?: string[];
  /** Absent: those that the host has. */
  tools?: string[];
  image: { base?: string; dockerfile?: string; packages: string[]; build_network?: string; layer: boolean };
  limits: Limits;
  selinux: { relabel: boolean };
  network: { mode: 'none' | 'allowlist' | 'full'; allow: string[]; host_ports: number[]; allow_private: string[] };
  git: { host_hooks: boolean; trusted_filters: string[]; push: boolean; sign: 'auto' | 'merge' | 'off' };
  github: { enabled: boolean };
  agents: Record<string, Record<string, unknown>>;
  credentials: Record<string, Record<string, unknown>>;
}

/** Settings as flags and library callers give them. */
export type ConfigInput = {
  [K in keyof Omit<Config, 'limits'>]?: Partial<Config[K]>;
} & { limits?: { cpus?: number | string; memory?: number | string; pids?: number | string } };
