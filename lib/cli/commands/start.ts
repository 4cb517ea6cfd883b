import { startSandbox } from '../../sandbox/lifecycle/start.ts';
import { stateCommand } from '../change-state.ts';

export const command = stateCommand('running', startSandbox);
