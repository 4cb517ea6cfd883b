import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Peer } from '../channel/calls.ts';
import { connectUnix } from '../channel/unix-socket.ts';
import { statePath } from '../state/home.ts';
import { brokerSocket, startBroker } from './client.ts';
import type { Memory } from './memory.ts';

const memory: Memory = {};
let successorComing = false;

async function handOver(): Promise<void> {
  const next = Peer.over(() => connectUnix(brokerSocket()));
  // After an upgrade the client starts the next broker, from its own version of the package.
  for (let waits = successorComing ? 200 : 0; existsSync(statePath('run')); waits--) {
    try {
      await next.call('inherit', memory);
      return;
    } catch {
      await (waits > 0 ? sleep(10) : startBroker());
    }
  }
}

process.title = 'ai-keeper';
process.on('message', ({ name, values }: { name?: string; values?: Memory[string] }) => {
  if (name === undefined) successorComing = true;
  else if (values) memory[name] = values;
  else delete memory[name];
});
if (process.connected) process.once('disconnect', handOver);
else void handOver();
