import { isAbsolute, resolve } from 'node:path';
import type { WantedMount } from '../policy/mounts.ts';
import { isTable } from '../shared/table.ts';

/** A folder of the host's, alone or with the path that it has inside. */
export type LayoutMount = string | { source: string; target?: string };

export interface Layout {
  /** Writable, at /mnt/outputs. */
  outputs: LayoutMount;
  /** Writable, at /mnt/scratch. */
  scratch?: LayoutMount;
  /** Read-only, at /mnt/uploads. */
  uploads?: LayoutMount;
  /** Read-only, at /mnt/tool-results. */
  toolResults?: LayoutMount;
  /** Read-only, at /mnt/transcripts. */
  transcripts?: LayoutMount;
  /** Read-only, each at /mnt/skills/<id>. */
  skills?: Record<string, LayoutMount>;
}

/** Where commands find each folder that was given. */
export type Paths = Partial<Record<'workspace' | Exclude<keyof Layout, 'skills'>, string>> & {
  skills: Record<string, string>;
};

const PARTS: Record<string, { target: string; writable?: boolean }> = {
  outputs: { target: '/mnt/outputs', writable: true },
  scratch: { target: '/mnt/scratch', writable: true },
  uploads: { target: '/mnt/uploads' },
  toolResults: { target: '/mnt/tool-results' },
  transcripts: { target: '/mnt/transcripts' },
};
const SKILL_ID = /^[A-Za-z0-9][\w.-]{0,127}$/;
const MAX_SKILLS = 500;

/** The mounts of a layout, labelled by their keys, and what is wrong with its shape. Relative sources are from `cwd`. */
export function readLayout(layout: Layout, cwd: string): { mounts: WantedMount[]; problems: string[] } {
  if (!isTable(layout)) return { mounts: [], problems: ['layout: must be an object, such as { outputs: "./out" }'] };
  const mounts: WantedMount[] = [];
  const problems: string[] = [];
  const add = (label: string, given: unknown, usual: (typeof PARTS)[string]): void => {
    const {
      source,
      target = usual.target,
      ...others
    } = isTable(given) ? given : ({ source: given } as Record<string, unknown>);
    if (typeof source !== 'string' || !source || typeof target !== 'string' || Object.keys(others).length > 0)
      problems.push(`${label}: must be a path, or { source, target }`);
    else mounts.push({ ...usual, label, target, folder: true, source: fromFolder(cwd, source) });
  };
  const { skills = {}, ...parts } = layout as Record<string, unknown>;
  if (parts.outputs === undefined) problems.push('outputs: is required');
  for (const [key, given] of Object.entries(parts)) {
    const usual = Object.hasOwn(PARTS, key) ? PARTS[key] : undefined;
    if (!usual) problems.push(`${key}: is not part of a layout; there are ${Object.keys(PARTS).join(', ')}, skills`);
    else if (given !== undefined) add(key, given, usual);
  }
  if (!isTable(skills) || Object.keys(skills).length > MAX_SKILLS) {
    return { mounts, problems: [...problems, `skills: must be an object of up to ${MAX_SKILLS} folders by id`] };
  }
  for (const [id, given] of Object.entries(skills)) {
    if (SKILL_ID.test(id)) add(`skills.${id}`, given, { target: `/mnt/skills/${id}` });
    else
      problems.push(
        `skills: the id ${JSON.stringify(id)} must be letters, digits, ".", "_" and "-", and start with a letter or digit`,
      );
  }
  return { mounts, problems };
}

export function fromFolder(cwd: string, path: string): string {
  return isAbsolute(path) || /^~(\/|$)/.test(path) ? path : resolve(cwd, path);
}

/** From each mount's label and its path inside. */
export function pathsOf(labelled: [label: string, path: string][]): Paths {
  const named = labelled.filter(([label]) => Object.hasOwn(PARTS, label));
  const skills = labelled.flatMap(([label, path]) =>
    label.startsWith('skills.') ? [[label.slice('skills.'.length), path]] : [],
  );
  const workspace = labelled.find(([label]) => label === 'folder')?.[1];
  return { ...(workspace && { workspace }), ...Object.fromEntries(named), skills: Object.fromEntries(skills) };
}
