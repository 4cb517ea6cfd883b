import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, readdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from '../lib/sandbox/shared/run.ts';
import { replaceProcessEnvironment } from '../test/support/environment.ts';
import { isRoot, machine, type TestEngine } from '../test/support/machine.ts';
import { until } from '../test/support/until.ts';
import { makeWorld, type World } from '../test/support/world.ts';
import { byHand } from './contenders/by-hand.ts';
import { devcontainer, setUpDevcontainer } from './contenders/devcontainer.ts';
import { cli, library } from './contenders/ours.ts';
import { sandcastle } from './contenders/sandcastle.ts';
import { addHistory } from './history.ts';
import type { Box, Column, Contender, Scenario } from './types.ts';
import { equipUser } from './user.ts';

const SPARE_BEGUN_MS = 700;

const CONTENDERS: Partial<Record<Column, Contender>> = {
  'ai CLI': cli,
  'ai library': library,
  Sandcastle: sandcastle,
  devcontainer,
  'by hand': byHand,
};

/** Different files of 4 kB, twenty to a folder. */
export function sourceFiles(count: number): Record<string, string> {
  const line = (file: number, n: number): string => `// ${createHash('sha256').update(`${file} ${n}`).digest('hex')}\n`;
  const text = (file: number): string => Array.from({ length: 60 }, (_, n) => line(file, n)).join('');
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/${Math.floor(n / 20)}/${n}.js`, text(n)]));
}

/** What the contenders share in one scenario on one engine: a world, a repository and an image. */
export class Field {
  readonly engine: TestEngine;
  readonly world: World;
  readonly image = 'localhost/agent-infra-bench';
  repo = '';
  /** Run when the world is gone. */
  readonly endings: (() => Promise<void>)[] = [];
  private branches = 0;
  private created = false;
  /** Removed when the scenario ends. */
  readonly boxes = new Set<Box>();

  constructor(engine: TestEngine) {
    this.engine = engine;
    this.world = makeWorld(engine, { spare: true });
  }

  async open({ files = 500, history }: Scenario): Promise<void> {
    const project = { 'package.json': '{}\n', '.gitignore': 'node_modules\n.sandcastle\n' };
    // A large first commit would start a `gc` in the background, which the one below then refuses to join.
    await this.world.ok('git', ['config', '--global', 'gc.auto', '0']);
    this.repo = await this.world.repo({ ...sourceFiles(files), ...project });
    if (history) await addHistory(this);
    await this.run('git', 'gc', '--quiet');
    await equipUser(this.world);
    if (this.engine.backend !== 'bubblewrap' && machine().images === 'stand-in') await this.useOwnNode();
    const first = await this.create('ai CLI');
    if (this.engine.backend !== 'bubblewrap') await this.shareImage();
    await this.discard(first);
    // Reading it slows each start of Node by more than some of the times measured, and only the build needed it.
    delete this.world.env.NODE_EXTRA_CA_CERTS;
    await this.world.endBroker();
  }

  /** The stand-in's Node is built without a start-up snapshot. This machine's starts as the official image's does. */
  private async useOwnNode(): Promise<void> {
    const base = `localhost/bench-node:${process.versions.node}`;
    this.world.configure({ image: { base } });
    if ((await this.client('images', '--quiet', base)) !== '') return;
    const dockerfile = 'FROM docker.io/library/node:22-bookworm-slim\nCOPY node /usr/local/bin/node\n';
    const context = dirname(this.world.write(join(this.world.root, 'base/Dockerfile'), dockerfile));
    copyFileSync(process.execPath, join(context, 'node'));
    await this.client('build', '--tag', base, context);
  }

  /** Gives the others the image that we have just run, with a main process that waits. */
  private async shareImage(): Promise<void> {
    const ours = await this.client('ps', '--latest', '--format', '{{.Image}}');
    const dockerfile = `FROM ${ours}\nUSER ${isRoot ? 'root' : userInfo().uid}\nENTRYPOINT []\nCMD ["sleep", "infinity"]\n`;
    const context = dirname(this.world.write(join(this.world.root, 'image/Dockerfile'), dockerfile));
    await this.client('build', '--tag', this.image, context);
    setUpDevcontainer(this);
  }

  /** The peers that use containers are not measured on bubblewrap. */
  has(column: Column): boolean {
    if (column === 'sandbox-runtime') return this.engine.backend === 'bubblewrap';
    return this.engine.backend !== 'bubblewrap' || !['Sandcastle', 'devcontainer', 'by hand'].includes(column);
  }

  /** Libraries read the process's own environment. */
  enter(): void {
    replaceProcessEnvironment(this.world.env);
  }

  /** Lighter than the world's own runner, whose cost would be added to every time. */
  async run(file: string, ...args: string[]): Promise<string> {
    return (await run(file, args, { cwd: this.repo, env: this.world.env, timeoutMs: 900_000 })).stdout.trim();
  }

  client(...args: string[]): Promise<string> {
    return this.run(this.engine.backend, ...args);
  }

  newBranch(): string {
    return `bench-${this.branches++}`;
  }

  async create(column: Column): Promise<Box & { branch: string }> {
    const contender = CONTENDERS[column];
    if (!contender) throw new Error(`${column} makes no sandboxes.`);
    const branch = this.newBranch();
    const box = { ...(await contender(this, branch)), branch };
    this.boxes.add(box);
    this.created ||= column.startsWith('ai ');
    return box;
  }

  /** Waits for what our creates leave running in the background, which would slow whoever is measured next. */
  async settle(): Promise<void> {
    if (!this.created) return;
    this.created = false;
    await sleep(SPARE_BEGUN_MS);
    const spares = join(this.world.state, 'spares');
    const starting = (name: string): boolean => !existsSync(join(spares, name, 'ready'));
    await until(() => !existsSync(spares) || !readdirSync(spares).some(starting), { timeoutMs: 120_000 });
  }

  async remove(box: Box): Promise<void> {
    await box.remove();
    this.boxes.delete(box);
  }

  async discard(box: Box): Promise<void> {
    await (box.discard ?? box.remove)();
    this.boxes.delete(box);
  }

  async close(): Promise<void> {
    this.enter();
    for (const box of this.boxes) await this.discard(box).catch((error) => console.error(error.message));
    await this.world.cleanup();
    for (const end of this.endings) await end();
  }
}
