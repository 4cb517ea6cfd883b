import type { RaceTask } from './types.ts';

const MAX_WORDS = 4;
const MAX_CHARACTERS = 24;

/** Takes the first name that `taken`, which is in lower case, does not have. */
export function firstFree(stem: string, taken: Set<string>, numbered: boolean): string {
  for (let number = 1; ; number++) {
    const name = number > 1 || numbered ? `${stem}-${number}` : stem;
    if (taken.has(name.toLowerCase())) continue;
    taken.add(name.toLowerCase());
    return name;
  }
}

/** Gives each task a name of its own that is good in a branch's. Words in any script are kept. */
export function nameTasks(tasks: RaceTask[]): Required<RaceTask>[] {
  const taken = new Set<string>();
  return tasks.map(({ name, prompt }) => {
    const text = (name ?? prompt).slice(0, 200).normalize('NFC').toLowerCase();
    const words = (text.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['task']).slice(0, MAX_WORDS);
    while (words.length > 1 && words.join('-').length > MAX_CHARACTERS) words.pop();
    return { name: firstFree([...words.join('-')].slice(0, MAX_CHARACTERS).join(''), taken, false), prompt };
  });
}
