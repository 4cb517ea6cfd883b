import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { COMMANDS } from '../../lib/cli/commands.ts';
import { makeWorld, type World } from '../support/index.ts';

const ODD = ['odd$(>made)`>made`;\'"&{a,b}!x', 'key=value@1', 'ünï/cödé'];
let world: World;
let repo: string;

beforeAll(async () => {
  world = makeWorld();
  repo = await world.repo({ '.agent-infra.toml': '[profiles.review]' });
  for (const name of ODD) await world.git(repo, 'branch', name);
  await world.git(repo, 'update-ref', 'refs/remotes/origin/theirs', 'HEAD');
  await world.git(repo, 'symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/theirs');
  const commonDir = join(repo, '.git');
  for (const [folder, branch, dir] of [
    ['sandboxes', 'one', commonDir],
    ['sandboxes', 'two', commonDir],
    ['sandboxes', 'foreign', join(world.root, 'other.git')],
    ['trash', 'gone', commonDir],
  ]) {
    const record = { version: 1, branch, repo: { commonDir: dir }, createdAt: '2020-01-01' };
    world.write(join(world.state, folder, branch, 'record.json'), JSON.stringify(record));
  }
});
afterAll(() => world.cleanup());

async function suggestions(line, options) {
  const output = await world.ok('ai', ['completion', '--suggest', '--', ...line.split(' ')], options);
  return output.match(/^[^\t\n]+/gm)?.sort() ?? [];
}

test.each([
  ['sandbox ', Object.keys(COMMANDS)],
  ['sandbox create ', ['main', 'theirs', ...ODD]],
  ['sandbox create new --cpu 2 ma', ['main']],
  ['sandbox create x --backend p', ['podman']],
  ['sandbox create x --profile=', ['--profile=review']],
  ['sandbox create x --memory ', []],
  ['sandbox exec ', ['one', 'two']],
  ['sandbox exec one ls --', []],
  ['sandbox remove one ', ['two']],
  ['sandbox rm --d', ['--delete-branch', '--dry-run']],
  ['sandbox restore ', ['gone']],
  ['sandbox constructor ', []],
])('after %j come the right words', async (line, words) => {
  expect(await suggestions(line)).toEqual(words.toSorted());
});

test('outside a repository there are no names and no error; an unknown shell is a usage error', async () => {
  expect(await suggestions('sandbox exec ', { cwd: world.home })).toEqual([]);
  expect((await world.ai(['completion', '../x'])).exitCode).toBe(2);
});

test.each([
  ['bash', ['--norc', '--noprofile'], 'eval "$(ai completion bash)"'],
  ['zsh', ['-f'], 'autoload compinit; compinit -u -D; eval "$(ai completion zsh)"'],
  ['fish', ['--no-config'], 'ai completion fish | source'],
])('Tab in %s completes commands and options, and branch names stay text', async (shell, flags, load) => {
  const terminal = await world.terminal({ command: [shell, ...flags], env: { LC_ALL: 'C.UTF-8' } });
  await terminal.type(`${load}; printf '%sed\\n' load`);
  await terminal.waitFor('loaded');
  for (const [typed, word] of [
    ['ai sandbox rest', 'restore'],
    ['ai sandbox create x --backend=p', '--backend=podman'],
    ['ai sandbox create od', ODD[0]],
    ['ai sandbox create odd\\$', ODD[0]],
    ['ai sandbox create key=v', ODD[1]],
    ['ai sandbox create ü', ODD[2]],
  ]) {
    // After the Tab, printf goes in front, to show each word as the shell would have passed it.
    await terminal.sendKeys('-l', typed);
    await terminal.sendKeys('Tab', 'C-a');
    await terminal.type("clear; printf '<%s>' ");
    await terminal.waitFor(`<${word}>`);
    await terminal.type('clear');
  }
  expect(existsSync(join(repo, 'made'))).toBe(false);
});
