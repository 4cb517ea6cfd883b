import { Peer } from '../../channel/calls.ts';
import { host } from '../sockets.ts';

/** The host's services for git. Each call is admitted first, and then made on the stream that it is given. */
export const hostGit = new Peer((service, params) =>
  Peer.over(async () => (await host.open(service, {})).stream).open('call', params),
);
