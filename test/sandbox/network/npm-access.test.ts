import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { npmAccess, userRegistries } from '../../../lib/sandbox/network/npm-access.ts';
import { writeNpmrc } from '../../../lib/sandbox/network/npmrc-inside.ts';
import { scratch } from './mocks.ts';

function registriesOf(user: string, project = '') {
  const [HOME, repo] = [scratch(), scratch()];
  writeFileSync(join(HOME, '.npmrc'), user);
  writeFileSync(join(repo, '.npmrc'), project);
  return userRegistries({ HOME, PREFIX: HOME, TOKEN: 'made-up' }, repo);
}

const ORIGIN = 'https://npm.corp.test';
const BASE = `${ORIGIN}/api/npm/main/`;
const registries = registriesOf(
  `\uFEFF@corp:registry = ${BASE}\r\n//npm.corp.test/api/npm/main/:_authToken=\${TOKEN}\r\n`,
);
const access = (method, url, known = registries) => npmAccess(known, method, new URL(url, BASE));
const granted = { authorization: 'Bearer made-up' };

describe('the credential', () => {
  test.each([
    'GET @corp%2fwidget',
    'HEAD left-pad/1.0.0-rc.1',
    'GET @corp/widget/-/@corp/widget-1.0.0.tgz',
    'GET /projects/7/-/widget-1.0.0.tgz',
    'GET widget/-/1.0.0+b/widget-1.0.0+b.tgz',
    'GET download/@corp/widget/1.0.0/0a1b',
    'GET -/v1/search?text=a',
    'POST -/npm/v1/security/advisories/bulk',
  ])('goes with %s', (line) => expect(access(...line.split(' '))).toEqual(granted));

  test.each([
    'GET -/npm/v1/tokens',
    'GET -/user/org.couchdb.user:ann',
    'GET auth',
    'GET auth/corp',
    'GET /api/security/apiKey',
    'GET /corp/app/-/archive/main/app-1.0.0.tgz',
    'GET /corp/app/-/archive/main/-/app-1.0.0.tgz',
    'GET /corp/app/-/raw/main/keys.tgz',
    'GET ..%2f..%2fsecurity/-/a.tgz',
    'GET /api/token;/-/a.tgz',
    'GET /api/token%3f/-/a.tgz',
    'GET %252e%252e/-/a.tgz',
    'POST -/npm/v1/tokens',
    'POST @corp%2fwidget',
    'PUT /other/upload',
    'GET http://npm.corp.test/api/npm/main/a',
    'GET https://npm.corp.test:8443/api/npm/main/a',
    'GET https://npm.corp.test.evil.test/api/npm/main/a',
  ])('does not go with %s', (line) => expect(access(...line.split(' '))).toBe('anonymous'));

  test('never goes with a write, whatever its path', () => {
    const part = fc.constantFrom('@corp%2fwidget', 'a', '-', '..', '1.0.0', 'a.tgz', '-rev', 'package', 'dist-tags');
    const write = fc.constantFrom('PUT', 'POST', 'DELETE', 'PATCH');
    fc.assert(
      fc.property(write, fc.array(part, { maxLength: 5 }), (method, parts) => {
        expect(access(method, parts.join('/'))).toBeTypeOf('string');
      }),
      { seed: 3 },
    );
    expect(access('PUT', '@corp%2fwidget')).toBe('read-only');
  });

  test("serves a project's registry below the user's credential, and no other that the project names", () => {
    const project = `registry=${BASE}\n@a:registry=http://npm.corp.test/\n@b:registry=https://evil.test/\n//evil.test/:_authToken=\${TOKEN}`;
    const known = registriesOf('//npm.corp.test/:_authToken=made-up', project);
    expect(known.map(({ url }) => url.href)).toEqual([`${ORIGIN}/`, BASE]);
    expect(access('GET', 'left-pad', known)).toEqual(granted);
  });
});

describe('~/.npmrc inside', () => {
  const settings = { registry: 'https://ann:secret@npm.corp.test/a', '//npm.corp.test/:_authToken': 'secret' };

  test("follows the host's registries, holds no credential, and keeps the sandbox's own lines", () => {
    const folders = { home: scratch(), root: scratch() };
    const path = join(folders.home, '.npmrc');
    writeFileSync(path, 'fund=false\n');
    writeNpmrc(settings, folders);
    expect(readFileSync(path, 'utf8')).toMatch(/^#.*\nregistry=https:\/\/npm.corp.test\/a\/\n#.*\nfund=false\n$/);
    writeNpmrc({}, folders);
    expect(readFileSync(path, 'utf8')).toBe('fund=false\n');
  });

  test('is left alone where it is a link or a folder', () => {
    const [linked, folder, root] = [scratch(), scratch(), scratch()];
    writeFileSync(join(root, 'target'), 'kept');
    symlinkSync(join(root, 'target'), join(linked, '.npmrc'));
    mkdirSync(join(folder, '.npmrc'));
    for (const home of [linked, folder]) writeNpmrc(settings, { home, root });
    expect(readFileSync(join(linked, '.npmrc'), 'utf8')).toBe('kept');
  });
});
