import type { Backend } from '../types.ts';
import { dialPod } from './kubectl.ts';
import { deleteObject, deletePod, labelled, lastWords } from './manage.ts';
import { podStates } from './states.ts';

/** A pod for each running sandbox, and a volume claim of the same name for each sandbox. */
export const kubernetesBackend: Backend = {
  usesImages: true,
  interruptible: true,
  image: async (request, operation) => (await import('./image.ts')).imageInRegistry(request, operation),
  start: async (engine, plan, operation) => (await import('./start.ts')).startPod(engine, plan, operation),
  admit: async (...args) => (await import('./admit.ts')).admit(...args),
  dial: dialPod,
  states: podStates,
  lastWords,
  stop: deletePod,
  remove: deletePod,
  labelled: (engine, label, value) => labelled(engine, 'pods', label, value),
  volumes: {
    labelled: (engine, label, value) => labelled(engine, 'persistentvolumeclaims', label, value),
    remove: async (engine, { name }) => void (await deleteObject(engine, 'persistentvolumeclaims', name)),
  },
};
