import { beforeAll, expect, test } from 'vitest';
import { type Box, createBox, eachEngine, until, useWorld } from '../support/index.ts';

/** Opens a page, prints its heading, and prints it again when it has changed, with whether the page was reloaded. */
const WATCHER = `
import { chromium } from 'playwright-core';
const browser = await chromium.launch({ executablePath: '/usr/bin/chromium', args: ['--disable-background-networking'] });
const page = await browser.newPage();
const connected = page.waitForEvent('console', { predicate: (line) => line.text().includes('[vite] connected'), timeout: 120000 });
await page.goto(process.argv[2], { timeout: 120000 });
await connected;
const first = await page.locator('h1:not(:empty)').textContent();
await page.evaluate(() => { window.kept = true; });
console.log(first);
if (process.argv[3]) console.log(await page.getByText(process.argv[3]).textContent({ timeout: 120000 }), await page.evaluate(() => window.kept));
await browser.close();
`;
const page = (text: string) => `document.querySelector('h1').textContent = '${text}'; import.meta.hot.accept();`;

// Needs the npm registry, Debian's packages, and Debian's Chromium on this machine.
eachEngine(
  'a Vite project',
  (engine) => {
    const world = useWorld(engine, { image: { packages: ['chromium'] }, workspace: { ports: [5173] } });
    let box: Box;

    beforeAll(async () => {
      const files = {
        'index.html': '<h1></h1><script type="module" src="/main.js"></script>',
        'main.js': page('before'),
      };
      const repo = await world.repo({
        ...files,
        'watch.mjs': WATCHER,
        'package.json': '{}',
        '.gitignore': 'node_modules\n',
      });
      await world.ok('npm', ['install', '--no-audit', 'vite@7', 'playwright-core']);
      await world.ok('sh', ['-c', 'git add -A && git commit -qm dependencies']);
      box = await createBox(world, repo, 'web');
      await box.sh('test -d node_modules || npm ci; node_modules/.bin/vite >/tmp/vite.log 2>&1 &');
      await until(async () => (await box.sh('cat /tmp/vite.log')).includes('ready'), { timeoutMs: 120_000 });
    }, 1_200_000);

    test('is tested with Playwright inside', async () => {
      expect(await box.sh('node watch.mjs http://localhost:5173')).toBe('before');
    });

    test("reloads hot in the host's browser", async () => {
      const [{ url }] = (await box.info()).ports as { url: string }[];
      let seen = '';
      world.spawn('node', ['watch.mjs', url, 'after']).stdout.on('data', (chunk) => {
        seen += chunk;
      });
      await until(() => seen === 'before\n', { timeoutMs: 180_000 });
      await box.exec(['sh', '-c', 'cat > main.js'], { input: page('after') });
      await until(() => seen === 'before\nafter true\n', { timeoutMs: 120_000 });
    });
  },
  ['docker'],
);
