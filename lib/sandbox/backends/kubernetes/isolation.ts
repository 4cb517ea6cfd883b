import { readTemplate } from '../../package-files.ts';
import { SandboxError } from '../../shared/errors.ts';
import { PLAIN_NODE } from '../../shared/layout.ts';
import { printable } from '../../shared/text.ts';
import type { Engine, Plan } from '../types.ts';
import { attempt, list, placeOf, refusal } from './kubectl.ts';
import { DENY_ALL, labelsOf, POLICY_NAME } from './manifests.ts';
import type { NetworkPolicy, Selector } from './objects.ts';

/** An older list of the policies is read again, as after a build. */
const FRESH_MS = 1000;
/** On a volume that is new with each pod. */
const VERDICT = '/tmp/.agent-infra-isolation';

const PRINT_VERDICT = 'until [ -e "$0" ]; do sleep 0.02 || exit; done; cat "$0"';

/** Prints the verdict, as a line, once there is one. */
export const AWAIT_VERDICT = ['sh', '-c', PRINT_VERDICT, VERDICT];

/** Does that beside a command which says nothing until it has had input. */
export function withVerdict(command: string[]): string[] {
  return ['sh', '-c', `{ ${PRINT_VERDICT}; } & exec "$@"`, VERDICT, ...command];
}

/** Starts the check beside the plan's command, which does nothing until the host has sent it files. */
export function withCheck(command: string[]): string[] {
  // A check that ends with no verdict ends the pod, whose log then says why.
  const check = `${PLAIN_NODE} node -e "$1" "$0"; [ -e "$0" ] || kill $$`;
  const script = `{ ${check}; } & shift; exec "$@"`;
  return ['sh', '-c', script, VERDICT, readTemplate('kubernetes/isolation.cjs'), ...command];
}

export function requireIsolated(engine: Engine, verdict: string): void {
  if (verdict === 'isolated') return;
  throw new SandboxError(
    'NOT_ISOLATED',
    `A pod in ${placeOf(engine)} is not held in by its network policy: ${printable(verdict.slice(0, 200))}. ` +
      'Nothing was sent to it.',
    "Have the cluster enforce NetworkPolicy (Calico, Cilium, or the provider's switch for it), or use another backend.",
  );
}

export function selects(
  { matchLabels = {}, matchExpressions = [] }: Selector,
  labels: Record<string, string>,
): boolean {
  const holds = matchExpressions.every(({ key, operator, values }) => {
    const found =
      Object.hasOwn(labels, key) && (!operator.endsWith('In') || Boolean(values?.includes(labels[key] as string)));
    return found === (operator === 'In' || operator === 'Exists');
  });
  return holds && Object.entries(matchLabels).every(([key, value]) => labels[key] === value);
}

const ahead = new WeakMap<Engine, Promise<NetworkPolicy[]>>();

/** Asks while a start gets its image and its files ready. */
export function askForPolicies(engine: Engine): void {
  const policies = list<NetworkPolicy>(engine, 'networkpolicies');
  const expire = (): unknown => setTimeout(() => ahead.delete(engine), FRESH_MS).unref();
  policies.then(expire, () => ahead.delete(engine));
  ahead.set(engine, policies);
}

function policiesOf(engine: Engine): Promise<NetworkPolicy[]> {
  const early = ahead.get(engine);
  ahead.delete(engine);
  return early ?? list(engine, 'networkpolicies');
}

/**
 * Gives whether a policy denies these pods all egress. Policies add up, so it throws for one that allows any: that
 * may open the internet and leave the API service closed, which the check from inside would not see.
 */
export async function checkPolicies(engine: Engine, plan: Pick<Plan, 'labels'>): Promise<boolean> {
  const policies = await policiesOf(engine);
  const applied = policies.filter(
    ({ spec }) => spec.policyTypes.includes('Egress') && selects(spec.podSelector, labelsOf(plan)),
  );
  const open = applied.find(({ spec }) => spec.egress?.length);
  if (!open) return applied.some(({ metadata }) => metadata.name === POLICY_NAME);
  throw new SandboxError(
    'NOT_ISOLATED',
    `The network policy ${open.metadata.name} in ${placeOf(engine)} would let a sandbox connect out.`,
    'Give sandboxes a namespace of their own in `kubernetes.namespace`, or narrow the podSelector of that policy.',
  );
}

export async function ensurePolicy(engine: Engine, plan: Plan): Promise<void> {
  if (await checkPolicies(engine, plan)) return;
  const result = await attempt(engine, ['create', '--validate=false', '--filename=-'], {
    input: JSON.stringify(DENY_ALL),
  });
  if (result.exitCode !== 0 && !result.stderr.includes('(AlreadyExists)')) throw refusal(engine, result);
  if (await checkPolicies(engine, plan)) return;
  const message = `The network policy ${POLICY_NAME} in ${placeOf(engine)} has been changed, and holds no sandbox in.`;
  throw new SandboxError('NOT_ISOLATED', message, 'Delete it. The next start makes it again.');
}
