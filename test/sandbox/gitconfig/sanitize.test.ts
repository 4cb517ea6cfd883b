import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isOn, lastValue, readHostGitConfig } from '../../../lib/sandbox/gitconfig/host-config.ts';
import { sandboxGitFiles } from '../../../lib/sandbox/gitconfig/sanitize.ts';
import { makeUser } from './user.ts';

const sanitized = async (user) => sandboxGitFiles(await readHostGitConfig(user.gitDir, user.env), user.env);
const passes = (...pairs) =>
  sandboxGitFiles(
    pairs.map(([key, value]) => ({ key, value })),
    { HOME: '/nonexistent' },
  ).entries;

test('the identity is the one that host git uses in the repository', async () => {
  using user = makeUser();
  user.write(
    '.config/git/config',
    '\ufeff[User]\r\n Name = Ada \r\nemail = ada@home.example\r\n[includeIf "gitdir:~/corp/"]\r\npath = corp\r\n',
  );
  user.write('.config/git/corp', '[user]\nemail = ada@corp.example\n[rerere]\nenabled\n');
  Object.assign(user.env, { GIT_AUTHOR_NAME: 'Ada L.', EMAIL: 'weak@example.com', GIT_CONFIG: '/dev/null' });
  const { entries } = await sanitized(user);
  expect(lastValue(entries, 'user.name')).toBe('Ada');
  expect(lastValue(entries, 'user.email')).toBe('ada@corp.example');
  expect(lastValue(entries, 'Author.Name')).toBe('Ada L.');
  expect(isOn(entries, 'rerere.enabled')).toBe(true);
});

test('the ignore file, attributes and template are carried over', async () => {
  using user = makeUser();
  user.write('.config/git/ignore', '*.swp\n');
  user.write('message', 'Why:\n');
  user.git('config', 'commit.template', '~/message');
  user.git('config', 'core.attributesFile', '~/missing');
  const { entries, files } = await sanitized(user);
  expect(files).toEqual({ gitignore: '*.swp\n', gitmessage: 'Why:\n' });
  expect(lastValue(entries, 'commit.template')).toBe('/agent-infra/control/gitmessage');
  expect(lastValue(entries, 'core.attributesFile')).toBeUndefined();
});

test('no helper, program, URL or secret passes, in any subsection', () => {
  const keys = `credential.helper http.extraheader http.proxy url.insteadof remote.url core.pager core.editor
    core.sshcommand core.fsmonitor core.askpass gpg.program user.signingkey diff.external diff.tool diff.textconv
    diff.command merge.tool merge.driver filter.clean pager.log sendemail.smtppass github.token include.path
    interactive.difffilter sequence.editor lfs.url commit.gpgsign constructor.name`.split(/\s+/);
  const property = fc.property(fc.constantFrom(...keys), fc.option(fc.string()), (key, subsection) => {
    const full = subsection === null ? key : key.replace('.', () => `.${subsection}.`);
    expect(passes([full, 'secret'])).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ['alias.new', 'switch -c', true],
  ['alias.lg', 'log --graph --format="%h %s"', true],
  ['alias.up', '!curl -H "token: x"', false],
  ['alias.f', '-c http.extraHeader=secret fetch', false],
  ['alias.cl', 'clone -c http.extraHeader=secret', false],
  ['alias.p', 'push https://secret@example.com/a', false],
  ['core.hookspath', '.husky/_', true],
  ['core.hookspath', '~/hooks', false],
  ['core.hookspath', '/etc/hooks', false],
  ['core.hookspath', 'a/../../hooks', false],
  ['commit.template', '.gitmessage', true],
  ['merge.ours.driver', 'true', true],
  ['pull.rebase', 'merges', true],
])('%s = %s passes: %s', (key, value, expected) => {
  expect(passes([key, value])).toEqual(expected ? [{ key, value }] : []);
});

test('an overridden value does not come back', () => {
  expect(passes(['alias.x', 'status'], ['alias.x', '!tool'])).toEqual([]);
});

test('the LFS filter is the standard one', () => {
  const entries = passes(['filter.lfs.process', '/opt/homebrew/bin/git-lfs filter-process --skip']);
  expect(lastValue(entries, 'filter.lfs.process')).toBe('git-lfs filter-process --skip');
  expect(lastValue(entries, 'filter.lfs.required')).toBe('true');
});
