import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { findAgent } from '../../sandbox/agents/resolve.ts';
import { loadConfig } from '../../sandbox/config/load.ts';
import { logIn, loginOf } from '../../sandbox/credentials/login/login.ts';
import { forgetLogin } from '../../sandbox/credentials/login/tokens.ts';
import { findCredential } from '../../sandbox/credentials/providers.ts';
import { loginPath } from '../../sandbox/credentials/source.ts';
import { statePath } from '../../sandbox/state/home.ts';
import { defineCommand } from '../command.ts';
import { print, printNotice } from '../output.ts';
import { withProgress } from '../progress.ts';

function openPage({ url, port }: { url: string; port: number }): void {
  const { BROWSER, WSL_DISTRO_NAME, SSH_CONNECTION } = process.env;
  const browser = BROWSER || (process.platform === 'darwin' ? 'open' : WSL_DISTRO_NAME ? 'wslview' : 'xdg-open');
  process.stderr.write(`\nSign in at ${url}\n\n`);
  if (SSH_CONNECTION) printNotice(`For a browser on another machine, first run: ssh -L ${port}:127.0.0.1:${port} …`);
  // Where there is no browser, the address above is enough.
  spawn(browser, [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

export const command = defineCommand({
  usage: '<tool>',
  options: {
    logout: { type: 'boolean', help: 'Delete the shared login instead' },
  },
  async run([tool = ''], { logout }) {
    // A login is the user's, so no repository has a say in it.
    const config = await loadConfig({ repoRoot: undefined, commonDir: statePath('login') });
    const agent = findAgent(config, tool);
    const { provider } = loginOf(agent);
    if (logout) {
      const had = existsSync(loginPath(provider));
      await forgetLogin(provider);
      return print(`${agent.title} ${had ? 'is logged out' : 'was not logged in'} in your sandboxes.`);
    }
    const { stdin, stderr: output } = process;
    await withProgress((operation) => logIn(agent, { ...operation, stdin, output, onPage: openPage })).finally(() =>
      stdin.pause(),
    );
    print(`${agent.title} is logged in for all your sandboxes. They can call the model, and cannot read the tokens.`);
    const source = findCredential(provider, process.env, config.credentials);
    if (source && source.kind !== 'login') printNotice(`${source.name} is set, and is used instead of this login.`);
  },
});
