import { parseDocument } from 'yaml';
import type { Config } from '../../config/types.ts';
import { type Check, check, type Finding, failed, ok } from '../../doctor/check.ts';
import { ownerLabel } from '../../lifecycle/plan.ts';
import { packageFile, readTemplate } from '../../package-files.ts';
import type { Operation } from '../../progress.ts';
import { records } from '../../shared/text.ts';
import type { Engine } from '../types.ts';
import { builderFor, readyMade } from './image.ts';
import { checkPolicies } from './isolation.ts';
import { kubectl, NAMESPACE, placeOf } from './kubectl.ts';

const ROLE = 'kubernetes/role.yaml';

type Rule = Record<'apiGroups' | 'resources' | 'verbs', string[]>;

async function checkPermissions(engine: Engine): Promise<Finding> {
  const rules: Rule[] = parseDocument(readTemplate(ROLE)).toJS().rules;
  const needs = rules.flatMap(({ apiGroups: [group], resources: [path = ''], verbs }) =>
    verbs.map((verb) => ({ group, path, verb })),
  );
  const items = needs.map(({ group, path, verb }) => {
    const [resource, subresource] = path.split('/');
    const resourceAttributes = { namespace: engine.env[NAMESPACE], group, resource, subresource, verb };
    return { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } };
  });
  const args = ['create', '--validate=false', '--filename=-', '--output=jsonpath={.status.allowed}{"\\n"}'];
  const answers = records(
    await kubectl(engine, args, { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) }),
  );
  const lacking = needs.filter((_, at) => answers[at] !== 'true').map(({ verb, path }) => `${verb} ${path}`);
  if (lacking.length === 0) return ok(`enough in ${placeOf(engine)}`);
  const hint = `Ask to be bound to the Role in ${packageFile(`templates/${ROLE}`)}, or set \`kubernetes.namespace\`.`;
  return failed(`In ${placeOf(engine)} you may not: ${lacking.join(', ')}.`, hint);
}

/** Changes nothing in the cluster, so whether it enforces the policy shows only at `create`. */
export function checkCluster(engine: Engine, config: Config, operation: Operation): Promise<Check[]> {
  const { registry } = config.kubernetes;
  return Promise.all([
    check('permissions', () => checkPermissions(engine)),
    check('isolation', async () => {
      await checkPolicies(engine, { labels: Object.fromEntries([ownerLabel(engine)]) });
      return ok('no policy lets sandboxes out; each start checks from inside');
    }),
    check('images', async () => {
      if (!registry) return ok(`${readyMade(config)}, as it is`);
      return ok(`built with ${(await builderFor(config, operation)).backend}, for ${registry}`);
    }),
  ]);
}
