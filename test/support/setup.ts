// Runs before each test file, so that code under test never sees the developer's home, keys or engines.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { afterAll } from 'vitest';
import { isolatedEnvironment, replaceProcessEnvironment } from './environment.ts';
import { machine } from './machine.ts';

const home = realpathSync(mkdtempSync('/tmp/ai-'));
replaceProcessEnvironment(isolatedEnvironment(machine(), home));
afterAll(() => rmSync(home, { recursive: true, force: true }));
