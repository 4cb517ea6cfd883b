import * as v from 'valibot';
import { type Service, Streamed, serve } from '../channel/calls.ts';
import { SandboxError } from '../shared/errors.ts';
import type { Gate } from '../shared/rate-limit.ts';

const MAX_REQUEST_BYTES = 2 * 1024 * 1024;

/**
 * A service for slow work that a sandbox asks for. Once `gate` admits it, the real call follows on the same stream, so
 * it may be larger than others. Its parameters are checked, and `signal` fires when the caller has gone.
 */
export function longCall<T>(
  gate: Gate,
  schema: v.GenericSchema<unknown, T>,
  handler: (params: T, signal: AbortSignal) => Promise<unknown>,
): Service {
  return () => {
    const leave = gate();
    return new Streamed((stream) => {
      const call = (params: unknown): Promise<unknown> => {
        const parsed = v.safeParse(schema, params, { abortEarly: true });
        if (!parsed.success) {
          const message = `The host refused a request with a bad ${v.getDotPath(parsed.issues[0]) ?? 'form'}.`;
          throw new SandboxError('BAD_REQUEST', message, 'Use it through git.');
        }
        const gone = new AbortController();
        for (const event of ['end', 'close']) stream.once(event, () => gone.abort()).resume();
        return handler(parsed.output, gone.signal);
      };
      return serve(stream, { call }, MAX_REQUEST_BYTES).finally(leave);
    });
  };
}
