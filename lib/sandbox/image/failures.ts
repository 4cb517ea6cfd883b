import { SandboxError } from '../shared/errors.ts';

/** What a log may say, and the next step for it. The first that matches is given. */
const CAUSES: [RegExp, string][] = [
  [/no space left on device|ENOSPC/i, 'Free some space (`ai sandbox prune` shows what can go), then try again.'],
  [
    /self.signed|unable to (?:get local issuer|verify)|certificate verif/i,
    "Set NODE_EXTRA_CA_CERTS to a PEM file with your network's CA, then try again.",
  ],
  [/\bE?407\b.*proxy|proxy authentication/i, 'Check the user and password in HTTPS_PROXY and HTTP_PROXY.'],
  [/\bE40[13]\b|ENEEDAUTH/, 'Check your npm login (`npm whoami`), then try again.'],
  [
    /temporary failure|could not resolve|could not connect|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|network is unreachable|network \S+ not found/i,
    'The build could not reach the network. Behind a VPN or a proxy on localhost, or on an engine without a bridge, ' +
      'set `build_network = "host"` under [image] in ~/.agent-infra/config.toml.',
  ],
  [/buildx component is missing|requires BuildKit/, "This Dockerfile needs BuildKit. Install Docker's buildx plugin."],
  [
    /"sh": executable file not found|executable file .sh. not found/,
    'Use a base that has `sh`, or set `image.layer = false` for an image that has Node and git already.',
  ],
];

export function buildFailed(what: string, log: string, otherwise: string): SandboxError {
  const hint = CAUSES.find(([pattern]) => pattern.test(log))?.[1] ?? otherwise;
  return new SandboxError('IMAGE_BUILD_FAILED', `The image's build failed at ${what}:\n${log}`, hint);
}
