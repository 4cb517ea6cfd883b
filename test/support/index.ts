export { shareAgentInstalls } from './agent-installs.ts';
export { type Box, createBox } from './box.ts';
export { ensureNodeImage } from './engines/images.ts';
export { checkout, type TestEngine } from './machine.ts';
export { endProcess, isAlive } from './processes.ts';
export { eachEngine, mainEngines, oneEngine, THOROUGH, useWorld } from './suites.ts';
export { until } from './until.ts';
export { makeWorld, type World } from './world.ts';
