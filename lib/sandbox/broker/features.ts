import type { Duplex } from 'node:stream';
import type { Activity } from '../activity/activity.ts';
import { activityLink } from '../activity/link.ts';
import type { ModelCall } from '../activity/traffic.ts';
import type { Services } from '../channel/calls.ts';
import { credentialsLink } from '../credentials/broker.ts';
import { remotesLink } from '../git-remotes/broker-feature.ts';
import { githubLink } from '../git-remotes/github-feature.ts';
import { networkLink } from '../network/broker.ts';
import { portsLink } from '../ports/broker-feature.ts';
import type { Forward } from '../ports/forwards.ts';
import { runFilesLink } from '../remote/run-files.ts';
import type { Usage } from '../shared/activity-protocol.ts';
import { signingLink } from '../signing/broker-feature.ts';
import { envLink } from '../workspace/env.ts';
import { workspaceLink } from '../workspace/link.ts';
import type { Link } from './link.ts';
import { stashLink } from './stash-watch.ts';

/** What one feature does in the broker for one running sandbox. */
export interface FeatureLink {
  /**
   * By loopback port or socket path inside, what serves each connection made to it. The stream is not a socket: it
   * has no address, and whoever takes it ends or destroys it.
   */
  listeners?: Record<string | number, (stream: Duplex) => void>;
  /** What clients on the host can call, through `featuresOf`. */
  services?: Services;
  /** What programs inside can call, through the worker's `host`. The parameters are the agent's to choose. */
  insideServices?: Services;
  /** Hears the environment of each client that uses the sandbox, before its command runs. */
  onClient?(env: NodeJS.ProcessEnv): void | Promise<void>;
  /** Variables for each command, which reach neither the disk nor the engine. */
  commandEnv?(): Record<string, string>;
  /** Problems to show in `ls`, such as "needs credentials". It must be quick. */
  warnings?(): string[];
  /** The forwarded ports to show in `ls`. */
  ports?(): Forward[];
  /** What its agent is doing, for `ls`. */
  activity?(): Activity | undefined;
  /** Its CPU and memory, for `top`. Asking starts the measuring, so the first answer is empty. */
  usage?(): Usage | undefined;
  /** Hears of each call that passes the model gateway. */
  onModelCall?(request: Buffer): ModelCall;
  close?(): void;
}

/** Made when the broker takes a sandbox on: at each start, and when the broker itself was restarted. */
export type BrokerFeature = (link: Link) => FeatureLink | Promise<FeatureLink>;

export const BROKER_FEATURES: BrokerFeature[] = [
  networkLink,
  credentialsLink,
  signingLink,
  remotesLink,
  githubLink,
  portsLink,
  runFilesLink,
  envLink,
  workspaceLink,
  activityLink,
  stashLink,
];

/** Those that a sandbox without git has. */
export const FOLDER_FEATURES = [networkLink, portsLink, envLink];
