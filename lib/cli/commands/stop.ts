import { stopSandbox } from '../../sandbox/lifecycle/stop.ts';
import { stateCommand } from '../change-state.ts';

export const command = stateCommand('stopped', stopSandbox);
