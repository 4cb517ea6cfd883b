import { startMachine } from './start.ts';

export default function setup(): Promise<() => Promise<void>> {
  return startMachine();
}
