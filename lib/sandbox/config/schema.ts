import { agents } from './sections/agents.ts';
import { backend, channel, engine, spare } from './sections/backend.ts';
import { runtimes, tools } from './sections/contents.ts';
import { credentials } from './sections/credentials.ts';
import { env } from './sections/env.ts';
import { git } from './sections/git.ts';
import { github } from './sections/github.ts';
import { image } from './sections/image.ts';
import { kubernetes } from './sections/kubernetes.ts';
import { limits } from './sections/limits.ts';
import { network } from './sections/network.ts';
import { notify } from './sections/notify.ts';
import { policy } from './sections/policy.ts';
import { selinux } from './sections/selinux.ts';
import { services } from './sections/services.ts';
import { workspace } from './sections/workspace.ts';
import { table } from './setting.ts';

/** Every key. A new one also goes in `.agent-infra.example.toml` and `docs/configuration.md`; a test checks both. */
export const schema = table({
  backend,
  engine,
  channel,
  spare,
  runtimes,
  tools,
  image,
  limits,
  selinux,
  kubernetes,
  network,
  policy,
  workspace,
  env,
  git,
  github,
  services,
  agents,
  credentials,
  notify,
});
