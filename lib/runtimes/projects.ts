import { readdirSync } from 'node:fs';
import { join } from 'node:path';

const MARKS = new Set([
  ...['package-lock.json', 'npm-shrinkwrap.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb'],
  ...['uv.lock', 'poetry.lock', 'requirements.txt', 'go.sum', 'Cargo.lock', 'pom.xml'],
  ...['settings.gradle', 'settings.gradle.kts', 'build.gradle', 'build.gradle.kts'],
]);
/** Folders whose folders are projects. */
const GROUP = /^(apps|packages|services|libs|projects)$/i;
/** What is in these is not needed to run the tests. A name with other characters is never put in a command. */
const PASSED_OVER =
  /^[.-]|[^\w .@+-]|^(node_modules|vendor|third[-_]party|docs?|website|(examples?|samples?|demos?|templates?)|(__)?(tests?|fixtures)(__)?|testdata|bench(es|marks?)?|fuzz|android|dist|build|target|venv)$/i;
const MAX_PROJECTS = 8;
const MAX_FOLDERS = 200;

/** By its folder, the names in a project. The top is `.`, and comes first. */
export type Projects = Map<string, string[]>;

/** The names in a folder, and those of them that are folders. */
type List = (folder: string) => { names: string[]; folders: string[] };

function find(list: List): Projects {
  const projects: Projects = new Map();
  const visit = (folder: string): void => {
    const { names, folders } = list(folder);
    if (projects.size > MAX_PROJECTS) return;
    if (folder === '.' || names.some((name) => MARKS.has(name))) projects.set(folder, names);
    if (folder !== '.' && !GROUP.test(folder)) return;
    const wanted = folders.filter((name) => !PASSED_OVER.test(name));
    for (const name of wanted.sort().slice(0, MAX_FOLDERS)) visit(join(folder, name));
  };
  visit('.');
  return projects;
}

/** The top of a checkout, and the folders near it that have a lockfile or build file. No link is followed. */
export function projectsIn(root: string): Projects {
  return find((folder) => {
    try {
      const entries = readdirSync(join(root, folder), { withFileTypes: true });
      const folders = entries.filter((entry) => entry.isDirectory());
      return { names: entries.map(({ name }) => name), folders: folders.map(({ name }) => name) };
    } catch {
      // Such as a database's folder, which belongs to another user.
      return { names: [], folders: [] };
    }
  });
}

/** The same, from the paths of a commit's files. */
export function projectsAmong(paths: string[]): Projects {
  return find((folder) => {
    const lead = folder === '.' ? '' : `${folder}/`;
    const below = paths.filter((path) => path.startsWith(lead)).map((path) => path.slice(lead.length).split('/'));
    const firsts = (all: string[][]): string[] => [...new Set(all.map(([name = '']) => name))];
    return { names: firsts(below), folders: firsts(below.filter((parts) => parts.length > 1)) };
  });
}
