import type { Settings } from 'node:http2';

// HTTP/2 gives the channel its multiplexing and flow control, with the broker as the client. Only a client opens
// streams, so the broker keeps a few waiting on ACCEPT_PATH, and the worker takes one for each call of its own.

export const ACCEPT_PATH = '/accept';
export const CALL_PATH = '/call';
export const SESSION_WINDOW_BYTES = 8 * 1024 * 1024;
export const SESSION_OPTIONS: { settings: Settings; maxSessionMemory: number } = {
  settings: { enablePush: false, initialWindowSize: 512 * 1024, maxFrameSize: 128 * 1024 },
  maxSessionMemory: 64,
};
