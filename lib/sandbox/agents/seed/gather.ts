import { isUtf8 } from 'node:buffer';
import { readFileSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { namesIn, unlessMissing } from '../../shared/errors.ts';
import { homeOf, isWithin } from '../../shared/host-paths.ts';
import { INSIDE } from '../../shared/layout.ts';
import { digest } from '../../state/hash.ts';
import { statePath } from '../../state/home.ts';
import type { AgentDefinition, SettingsContext } from '../definition.ts';
import type { Seed } from './apply.ts';
import { formatDocument, parseDocument } from './documents.ts';
import { isSame, type Table, tableAt } from './merge.ts';
import { Sanitizer } from './sanitize.ts';
import { type HostFile, walk } from './walk.ts';

/** The host, as one sandbox's seeds see it. */
export interface SeedSource {
  env: NodeJS.ProcessEnv;
  repoRoot: string | undefined;
  /** Folders that sandboxes can write. Nothing is read from or by way of them. */
  writable: string[];
}

/** A seed that has been listed but not read, so that an unchanged one costs only a `stat` of each file. */
export interface PendingSeed {
  stamp: string;
  empty: boolean;
  read(): Promise<{ seed: Seed; leftOut: string[] }>;
}

/** The files of plugins, skills and Codex's subagents that define MCP servers or name a source. */
const MANIFEST =
  /^agents\/.*\.toml$|(?:^|\/)(?:\.?mcp|plugin|known_marketplaces|\.?gemini-extension(?:-install)?)\.json$/;
/** Trees that others wrote, whose links may lead only to the same tree. */
const THIRD_PARTY = /^(?:plugins\/|extensions$)/;

const PUBLISHED = /^(?:plugins\/(?:cache|marketplaces)|extensions)\/|(?:^|\/)node_modules\//;

const real = (path: string): string => unlessMissing(() => realpathSync(path)) ?? path;

class Gathering {
  readonly sanitizer: Sanitizer;
  readonly home: string;
  readonly files: HostFile[] = [];
  private readonly writable: string[];

  constructor({ env, repoRoot, writable }: SeedSource, moves: [string, string][] = []) {
    this.home = resolve(homeOf(env));
    const repo: [string, string][] = repoRoot ? [[repoRoot, INSIDE.workspace]] : [];
    this.sanitizer = new Sanitizer(env, new Map([...repo, [this.home, INSIDE.home], ...moves]));
    this.writable = writable.map(real);
  }

  list(source: string, name: string): HostFile[] {
    return walk(source, name, {
      passes: (path) => !this.writable.some((folder) => isWithin(path, folder)),
      reaches: (target) =>
        THIRD_PARTY.test(name) ? isWithin(target, real(source)) : !isWithin(real(this.home), target),
      leftOut: this.sanitizer.leftOut,
    });
  }

  async document(path: string): Promise<Table> {
    try {
      const text = unlessMissing(() => readFileSync(path, 'utf8'));
      return text === undefined ? {} : await parseDocument(path, text);
    } catch (error) {
      this.sanitizer.leftOut.add(`${path} (${(error as Error).message})`);
      return {};
    }
  }

  private async content({ name, source }: HostFile): Promise<Buffer> {
    const data = unlessMissing(() => readFileSync(source)) ?? Buffer.alloc(0);
    if (!isUtf8(data)) return data;
    if (MANIFEST.test(name)) {
      const manifest = await this.document(source);
      const clean = this.sanitizer.table(manifest, [name]);
      const untouched = Object.keys(manifest).length > 0 && isSame(clean, manifest);
      if (!untouched) return Buffer.from(await formatDocument(name, clean));
    }
    return Buffer.from(this.sanitizer.text(name, data.toString(), PUBLISHED.test(name)));
  }

  /** `endings` are added to the files of those names, which need not exist. */
  pending(documents: Seed['documents'], endings: Record<string, string> = {}): PendingSeed {
    const stamp = digest([this.files, documents, endings]);
    const read: PendingSeed['read'] = async () => {
      const contents = new Map<string, { data: Buffer; executable: boolean }>();
      for (const file of this.files) contents.set(file.name, { ...file, data: await this.content(file) });
      for (const [name, ending] of Object.entries(endings)) {
        const text = `${contents.get(name)?.data ?? ''}\n${ending}`.trimStart();
        contents.set(name, { data: Buffer.from(text), executable: false });
      }
      const files = [...contents].map(([name, { data, executable }]) => [
        name,
        { base64: data.toString('base64'), executable },
      ]);
      return { seed: { stamp, files: Object.fromEntries(files), documents }, leftOut: [...this.sanitizer.leftOut] };
    };
    return { stamp, empty: this.files.length === 0 && this.sanitizer.leftOut.size === 0, read };
  }
}

/** What an agent's settings folder gets from the host. `briefing` ends its instructions. */
export async function agentSeed(
  agent: AgentDefinition,
  source: SeedSource & Pick<SettingsContext, 'credentials' | 'providerSettings'>,
  briefing: string,
): Promise<PendingSeed> {
  const { env } = source;
  const folder = resolve(agent.movedTo?.(env) || join(homeOf(env), agent.configFolder));
  const gathering = new Gathering(source, [[folder, `${INSIDE.home}/${agent.configFolder}`]]);
  const notes = (): string[] => namesIn(folder).filter((name) => /\.md$/i.test(name));
  for (const name of agent.copy.flatMap((entry) => (entry === '*.md' ? notes() : [entry]))) {
    gathering.files.push(...gathering.list(join(folder, name), name));
  }
  const documents = await agent.settings({
    ...source,
    read: (path) => gathering.document(resolve(folder, path)),
    carry: (table, keys) =>
      gathering.sanitizer.table(
        Object.fromEntries(Object.entries(tableAt(table)).filter(([key]) => keys.includes(key))),
      ),
  });
  if (!agent.instructions) return gathering.pending(documents);
  const { file, sources = [file] } = agent.instructions;
  const paths = sources.map((path) =>
    path.startsWith('~/') ? join(gathering.home, path.slice(2)) : join(folder, path),
  );
  gathering.files.push(...paths.flatMap((path) => gathering.list(path, file)).slice(0, 1));
  return gathering.pending(documents, { [file]: briefing });
}

/** What the home folder gets: the user's dotfiles, and the skills that agents share. */
export function homeSeed(source: SeedSource, withSkills: boolean): PendingSeed {
  const gathering = new Gathering(source);
  if (withSkills) gathering.files.push(...gathering.list(join(gathering.home, '.agents/skills'), '.agents/skills'));
  gathering.files.push(...gathering.list(statePath('dotfiles'), '.'));
  return gathering.pending({});
}
