import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from './settings.ts';

// biome-ignore lint/suspicious/noExplicitAny: the API's objects are read as they come.
export type Resource = any;

const CALL_TIMEOUT_MS = 60_000;

/** The API server, as its administrator. */
export class Api {
  private readonly agent: Agent;
  private readonly headers: Record<string, string>;

  constructor({ folder, tokens }: Settings, port: number) {
    this.agent = new Agent({ host: '127.0.0.1', port, ca: readFileSync(join(folder, 'ca.pem')), keepAlive: true });
    this.headers = { authorization: `Bearer ${tokens.admin}`, 'content-type': 'application/json' };
  }

  private async open(method: string, path: string, signal: AbortSignal, body?: object): Promise<IncomingMessage> {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ agent: this.agent, headers: this.headers, method, path, signal }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
    if (Number(response.statusCode) >= 300) throw new Error(`${method} ${path}: ${await text(response)}`);
    return response;
  }

  async text(path: string): Promise<string> {
    return text(await this.open('GET', path, AbortSignal.timeout(CALL_TIMEOUT_MS)));
  }

  async call(method: string, path: string, body?: object): Promise<Resource> {
    return JSON.parse(await text(await this.open(method, path, AbortSignal.timeout(CALL_TIMEOUT_MS), body)));
  }

  /**
   * Hears of every object at `path` and of each change, for ever, through restarts of the server. Without the version, a
   * watch waits for the server's cache to reach etcd's revision, which this etcd tells it only when that kind changes.
   */
  async watch(path: string, hear: (object: Resource) => Promise<unknown>): Promise<never> {
    for (; ; await sleep(200)) {
      const watching = new AbortController();
      try {
        for await (const line of createInterface(
          await this.open('GET', `${path}?watch=1&resourceVersion=0`, watching.signal),
        )) {
          const { type, object } = JSON.parse(line);
          if (type === 'ERROR') throw new Error(line);
          if (type !== 'DELETED') await hear(object);
        }
      } catch (error) {
        console.error(String(error));
      }
      watching.abort();
    }
  }
}
