// Runs with `node -e` in a sandbox on another machine. It reads one line of parcels, writes their files, and answers
// with a dot or with what went wrong.
const fs = require('node:fs');
const { dirname, join } = require('node:path');

function write(path, mode, base64, flag) {
  fs.mkdirSync(base64 === undefined ? path : dirname(path), { recursive: true });
  if (base64 !== undefined) fs.writeFileSync(path, base64, { encoding: 'base64', mode, flag });
}

function receive({ target, how, items }) {
  const done = join('/agent-infra/received', encodeURIComponent(target));
  if (how === 'once' && fs.existsSync(done)) return;
  if (how === 'replace') fs.rmSync(target, { recursive: true, force: true });
  for (const [path, mode, base64] of [[''], ...items]) {
    try {
      write(join(target, path), mode, base64, how === 'missing' ? 'wx' : 'w');
    } catch (error) {
      if (how !== 'missing') throw error;
    }
  }
  if (how === 'once') write(done, 0o644, '');
}

require('node:readline')
  .createInterface({ input: process.stdin })
  .once('line', (line) => {
    let answer = '.';
    try {
      JSON.parse(line).forEach(receive);
    } catch (error) {
      answer = error.message;
    }
    process.stdout.write(`${answer}\n`, () => process.exit());
  });
