#!/usr/bin/env node
// CommonJS on purpose: Node starts it sooner than a module, and every command pays for the start.
require('../dist/launcher.cjs');
