import type { Engine, Instance, InstanceState } from '../types.ts';
import { list, placeOf } from './kubectl.ts';
import { named, stateOf } from './manage.ts';
import { MANAGED } from './manifests.ts';
import type { Pod } from './objects.ts';

/** A request that has not been sent yet, and so can still answer for more pods. */
interface Question {
  names: Set<string>;
  answer: Promise<Map<string, Pod>>;
  sent: boolean;
}

const latest = new Map<string, Question>();

function ask(engine: Engine, before: Question | undefined): Question {
  const send = async (): Promise<Map<string, Pod>> => {
    await before?.answer.catch(() => {});
    question.sent = true;
    const [name = '', ...more] = question.names;
    const pods = await list<Pod>(engine, 'pods', more.length > 0 ? { labelSelector: MANAGED.join('=') } : named(name));
    return new Map(pods.map((pod) => [pod.metadata.name, pod]));
  };
  const question: Question = { names: new Set(), answer: send(), sent: false };
  return question;
}

/** In an outage the broker asks after every sandbox. Those who ask while a request is out share the next one. */
export async function podStates(engine: Engine, instances: Instance[]): Promise<InstanceState[]> {
  const key = `${engine.env.KUBECONFIG} ${placeOf(engine)}`;
  const before = latest.get(key);
  const question = before && !before.sent ? before : ask(engine, before);
  latest.set(key, question);
  for (const { name } of instances) question.names.add(name);
  const pods = await question.answer;
  return instances.map(({ name }) => stateOf(pods.get(name)));
}
