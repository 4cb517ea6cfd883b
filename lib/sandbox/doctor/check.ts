import { toSandboxError } from '../shared/errors.ts';

export interface Check {
  name: string;
  /** `off` is a backend that does not work while another does. Only `failed` keeps a sandbox from being made. */
  status: 'ok' | 'off' | 'warning' | 'failed';
  message: string;
  /** The next step, where there is one to take. */
  hint?: string;
}

export type Finding = Omit<Check, 'name'>;

export const ok = (message: string): Finding => ({ status: 'ok', message });
export const warning = (message: string, hint: string): Finding => ({ status: 'warning', message, hint });
export const failed = (message: string, hint: string): Finding => ({ status: 'failed', message, hint });

/** Runs one check. What it throws is its finding, so that the others still run. */
export async function check(name: string, look: () => Finding | Promise<Finding>): Promise<Check> {
  try {
    return { name, ...(await look()) };
  } catch (error) {
    const { message, hint } = toSandboxError(error);
    return { name, ...failed(message, hint) };
  }
}
