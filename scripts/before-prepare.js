// Makes `npm install --global <git URL>` work. To build a git dependency, npm runs `npm install` in a temporary clone,
// and that inherits `--global`. So it installs no build tools there, and it puts a link to the clone, which is about to
// be deleted, where the package is to be unpacked. Plain JavaScript, since tsx is one of those tools.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { env } = process;
const inGitClone = Boolean(env._PACOTE_NO_PREPARE_);

if (inGitClone && (env.npm_config_global === 'true' || env.npm_config_location === 'global')) {
  const local = ['--global=false', '--location=project', `--prefix=${process.cwd()}`];
  execFileSync('npm', ['ci', ...local, '--include=dev', '--ignore-scripts', '--no-audit'], { stdio: 'inherit' });

  const destination = join(env.npm_config_global_prefix, 'lib/node_modules', env.npm_package_name);
  if (existsSync(destination) && realpathSync(destination) === process.cwd()) {
    unlinkSync(destination);
    mkdirSync(destination);
  }
}
