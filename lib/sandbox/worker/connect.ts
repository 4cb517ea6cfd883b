import { connect, type Socket } from 'node:net';
import { type Services, Streamed, splice } from '../channel/calls.ts';

function connectTo(host: string, port: number): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket: Socket = connect({ host, port, allowHalfOpen: true, noDelay: true }, () => resolve(socket)).on(
      'error',
      reject,
    );
  });
}

export const connectServices: Services = {
  /** Joins the stream to a server inside. One that listens on `localhost` may have taken either address. */
  async connect({ port }: { port: number }): Promise<Streamed> {
    const socket = await connectTo('127.0.0.1', port).catch(() => connectTo('::1', port));
    return new Streamed((stream) => splice(stream, socket));
  },
};
