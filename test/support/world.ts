import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import {
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { parse, stringify } from 'smol-toml';
import { BUILTIN_AGENTS } from '../../lib/sandbox/agents/resolve.ts';
import { livePid } from '../../lib/sandbox/state/process-id.ts';
import { isolatedEnvironment, replaceProcessEnvironment } from './environment.ts';
import { checkout, type EngineName, type Env, engineNamed, machine, type TestEngine } from './machine.ts';
import { endProcess, signalProcess } from './processes.ts';
import { openTerminal, type Terminal, type TerminalOptions } from './terminal.ts';

type Table = Record<string, unknown>;

/** With no hosts allowed, whatever a real agent tries to tell its vendor ends at the proxy. */
const agents = Object.fromEntries(BUILTIN_AGENTS.map(({ name }) => [name, { hosts: [] }]));

export interface RunOptions {
  /** Defaults to the first repository made, or else the world's root. */
  cwd?: string;
  input?: string | Uint8Array;
  /** Added to the world's environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
}

export interface Result {
  /** -1 where a signal ended it. */
  exitCode: number;
  stdout: string;
  stderr: string;
  /** stdout, then stderr. */
  output: string;
  /** stdout, undecoded. */
  bytes: Buffer;
}

function merge(base: Table, over: Table): Table {
  const isTable = (value: unknown): value is Table => typeof value === 'object' && !Array.isArray(value);
  const merged = Object.entries(over).map(([key, value]) => {
    const old = base[key];
    return [key, isTable(old) && isTable(value) ? merge(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** One user's machine: a temporary HOME, an emptied environment, and at most one engine. */
export class World {
  /** Under /tmp itself, since socket paths are limited and macOS's own temporary folder is long. */
  readonly root = realpathSync(mkdtempSync('/tmp/ai-'));
  readonly home = join(this.root, 'home');
  /** AGENT_INFRA_HOME. */
  readonly state = join(this.home, '.agent-infra');
  /** First on PATH. Holds `ai`. */
  readonly bin = join(this.root, 'bin');
  readonly env: Env;
  readonly engine: TestEngine | undefined;
  private config: Table = {};
  private readonly repos: string[] = [];
  private readonly endings: (() => unknown)[] = [];

  constructor(engine?: TestEngine) {
    this.engine = engine;
    this.own(this.root);
    this.env = isolatedEnvironment(machine(), this.home, engine);
    this.env.PATH = `${this.mkdir(this.bin)}${delimiter}${this.env.PATH}`;
    symlinkSync(join(engine?.packageRoot ?? checkout, 'bin/ai.js'), join(this.bin, 'ai'));
    this.write(
      join(this.home, '.gitconfig'),
      '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n',
    );
    this.configure({ backend: engine?.backend, spare: false, tools: [], agents, image: { build_network: 'host' } });
  }

  private own(path: string): void {
    if (this.engine?.user) chownSync(path, this.engine.user.uid, this.engine.user.gid);
  }

  mkdir(path: string): string {
    if (existsSync(path)) return path;
    this.mkdir(dirname(path));
    mkdirSync(path);
    this.own(path);
    return path;
  }

  /** Writes a file, and its folders, as the world's user. */
  write(path: string, content: string | Uint8Array, mode?: number): string {
    this.mkdir(dirname(path));
    writeFileSync(path, content, { mode });
    this.own(path);
    return path;
  }

  /** Merges settings, as an object or as TOML, into the user's config.toml. `undefined` removes a key. */
  configure(settings: Table | string): void {
    this.config = merge(this.config, typeof settings === 'string' ? parse(settings) : settings);
    this.write(join(this.state, 'config.toml'), stringify(this.config));
  }

  private processOptions({ cwd, env }: RunOptions): { cwd: string; env: NodeJS.ProcessEnv } {
    return { ...this.engine?.user, cwd: cwd ?? this.repos[0] ?? this.root, env: { ...this.env, ...env } };
  }

  /** Runs any program in the world. A non-zero exit is a result. */
  async run(file: string, args: string[], options: RunOptions = {}): Promise<Result> {
    const result = await execa(file, args, {
      ...this.processOptions(options),
      ...(options.input === undefined ? { stdin: 'ignore' } : { input: options.input }),
      extendEnv: false,
      encoding: 'buffer',
      stripFinalNewline: false,
      reject: false,
    });
    if (result.exitCode === undefined && !result.signal) throw result;
    const bytes = Buffer.from(result.stdout);
    const [stdout, stderr] = [bytes.toString(), Buffer.from(result.stderr).toString()];
    return { exitCode: result.exitCode ?? -1, stdout, stderr, output: stdout + stderr, bytes };
  }

  /** Runs a program that must succeed, and returns its stdout without the last newline. */
  async ok(file: string, args: string[], options?: RunOptions): Promise<string> {
    const { exitCode, stdout, output } = await this.run(file, args, options);
    if (exitCode !== 0) throw new Error(`${file} ${args.join(' ')} exited with ${exitCode}:\n${output}`);
    return stdout.replace(/\n$/, '');
  }

  git(cwd: string, ...args: string[]): Promise<string> {
    return this.ok('git', args, { cwd });
  }

  /** Runs the built CLI: `world.ai(['sandbox', 'ls'])`. */
  ai(args: string[], options?: RunOptions): Promise<Result> {
    return this.run('ai', args, options);
  }

  /** Starts a program with its stdio piped. It is killed with the world. */
  spawn(file: string, args: string[], options: Omit<RunOptions, 'input'> = {}): ChildProcessWithoutNullStreams {
    const child = spawn(file, args, this.processOptions(options));
    this.endings.push(() => child.kill('SIGKILL'));
    return child;
  }

  spawnAi(args: string[], options?: Omit<RunOptions, 'input'>): ChildProcessWithoutNullStreams {
    return this.spawn('ai', args, options);
  }

  /** Opens a real terminal, with a shell in it. */
  async terminal(options: TerminalOptions = {}): Promise<Terminal> {
    const socket = join(this.root, `tmux-${this.endings.length}`);
    this.endings.push(() => this.run('tmux', ['-S', socket, 'kill-server'], { cwd: this.root }));
    return openTerminal(
      (...args) => this.ok('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...args], options),
      options,
    );
  }

  /** Makes a repository with these files in one commit on `main`, and returns its path. */
  async repo(files: Record<string, string> = { 'README.md': 'hello\n' }, name?: string): Promise<string> {
    const path = this.mkdir(join(this.root, name ?? `repo${this.repos.length || ''}`));
    this.repos.push(path);
    for (const [file, content] of Object.entries(files)) this.write(join(path, file), content);
    await this.git(path, 'init', '--quiet');
    await this.git(path, 'add', '--all');
    await this.git(path, 'commit', '--quiet', '--allow-empty', '--message', 'First commit');
    return path;
  }

  /** Gives this process the world's environment, for calling the library in-process. The user stays the same. */
  enter(): void {
    const before = { ...process.env } as Env;
    this.endings.push(() => replaceProcessEnvironment(before));
    replaceProcessEnvironment(this.env);
  }

  /** The keeper's and the broker's process ids. */
  brokerPids(): number[] {
    const file = join(this.state, 'broker.json');
    if (!existsSync(file)) return [];
    const { keeperPid, pid } = JSON.parse(readFileSync(file, 'utf8'));
    return [keeperPid, pid].filter(Boolean);
  }

  /** The keeper goes first, or it would start another broker. */
  async endBroker(): Promise<void> {
    for (const broker of this.brokerPids().slice(-1)) {
      // Held still, it starts no other keeper. One that it has just forked is not on record yet.
      signalProcess(broker, 'SIGSTOP');
      const { stdout } = await execa('pgrep', ['-P', String(broker), '-f', 'keeper|ai-broker'], { reject: false });
      for (const keeper of stdout?.match(/\d+/g) ?? []) await endProcess(Number(keeper));
    }
    for (const pid of this.brokerPids()) await endProcess(pid);
    rmSync(join(this.state, 'broker.json'), { force: true });
  }

  async cleanup(): Promise<void> {
    for (const end of this.endings.splice(0).reverse()) await end();
    if (this.engine) {
      for (const cwd of this.repos.filter(existsSync)) await this.ai(['sandbox', 'rm', '--all', '--force'], { cwd });
    }
    await this.endBroker();
    // Sandboxes of repositories that a test cloned or moved.
    const started = join(this.state, 'bubblewrap');
    for (const name of existsSync(started) ? readdirSync(started) : []) {
      const pid = livePid(/"init": "(.*)"/.exec(readFileSync(join(started, name), 'utf8'))?.[1] ?? '');
      if (pid) await endProcess(pid);
    }
    // Tests and sandboxes leave read-only folders.
    await execa('chmod', ['-R', 'u+rwX', this.root], { reject: false });
    await execa('rm', ['-rf', this.root]);
  }
}

/** The caller calls `cleanup()`. Without an engine, no backend is configured and no engine's client finds one. */
export function makeWorld(engine?: TestEngine | EngineName, config: Table | string = {}): World {
  const world = new World(typeof engine === 'string' ? engineNamed(engine) : engine);
  world.configure(config);
  return world;
}
