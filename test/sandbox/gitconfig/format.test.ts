import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatGitConfig } from '../../../lib/sandbox/gitconfig/format.ts';
import { readHostGitConfig } from '../../../lib/sandbox/gitconfig/host-config.ts';
import { makeUser } from './user.ts';

const unit = fc.oneof(
  fc.constantFrom(...'"\\\n\r\t\b #;[]=.\ufeff'),
  fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }).filter((character) => character !== '\0'),
);
const text = fc.string({ unit });
const entry = fc
  .tuple(fc.constantFrom('a', 'b-2'), fc.option(text), fc.constantFrom('x', 'y-1'), text)
  .map(([section, subsection, name, value]) => ({
    key: [section, ...(subsection === null ? [] : [subsection.replaceAll('\n', '')]), name].join('.'),
    value,
  }));

test('git reads back exactly the entries that were written', async () => {
  using user = makeUser();
  const own = await readHostGitConfig(user.gitDir, user.env);
  const property = fc.asyncProperty(fc.array(entry, { maxLength: 30, size: 'max' }), async (entries) => {
    user.write('.gitconfig', formatGitConfig(entries));
    expect(await readHostGitConfig(user.gitDir, user.env)).toEqual([...entries, ...own]);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test.each(['plain', 'a.b\n[core]\n.c', 'a]x.b', 'a.b=c'])('refuses the key %j', (key) => {
  expect(() => formatGitConfig([{ key, value: '' }])).toThrow(expect.objectContaining({ code: 'GIT_CONFIG_INVALID' }));
});
