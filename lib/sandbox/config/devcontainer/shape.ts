import * as v from 'valibot';

const text = v.string('must be text in quotes');
const scalar = v.pipe(v.union([v.string(), v.number(), v.boolean()], 'must be text in quotes'), v.transform(String));
const OBJECT = 'must be an object in braces';
const single = v.union([v.string(), v.array(v.string())]);
const command = v.nullish(
  v.union([single, v.record(v.string(), single)], 'must be text, a list of words, or an object of those'),
);
const variables = v.nullish(v.record(v.string(), v.nullable(scalar), OBJECT));

/** The keys that are applied. Any other may hold anything. */
export const shape = v.looseObject(
  {
    image: v.nullish(text),
    build: v.nullish(
      v.looseObject(
        { dockerfile: v.nullish(text), context: v.nullish(text), target: v.nullish(text), args: variables },
        OBJECT,
      ),
    ),
    // What `build.dockerfile` and `build.context` were first called, which many projects still have.
    dockerFile: v.nullish(text),
    context: v.nullish(text),
    features: v.nullish(v.record(v.string(), v.union([scalar, v.record(v.string(), scalar)], OBJECT), OBJECT)),
    overrideFeatureInstallOrder: v.nullish(v.array(text, 'must be a list')),
    containerEnv: variables,
    remoteEnv: variables,
    forwardPorts: v.nullish(v.array(scalar, 'must be a list')),
    onCreateCommand: command,
    updateContentCommand: command,
    postCreateCommand: command,
    postStartCommand: command,
  },
  OBJECT,
);

export type Shape = v.InferOutput<typeof shape>;

const REASONS: [reason: string, keys: string][] = [
  [
    'they would weaken the isolation',
    'runArgs privileged capAdd securityOpt mounts workspaceMount initializeCommand build.options',
  ],
  ['commands run as you, without root', 'remoteUser containerUser updateRemoteUserUID'],
  ['the worktree is always /workspace', 'workspaceFolder'],
  ['use [services] in .agent-infra.toml for databases', 'dockerComposeFile service runServices'],
  ['use forwardPorts', 'appPort'],
  [
    'they are for editors',
    'name customizations extensions settings postAttachCommand portsAttributes otherPortsAttributes',
  ],
];

/** Why a key that the shape lacks is not applied. */
export function reasonFor(key: string): string {
  return REASONS.find(([, keys]) => keys.split(' ').includes(key))?.[0] ?? 'a sandbox has no such setting';
}
