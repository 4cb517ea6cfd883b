import { setTimeout as sleep } from 'node:timers/promises';
import { Overview, type Watched } from '../../sandbox/activity/overview.ts';
import { recordsOf } from '../../sandbox/records/find.ts';
import { locate } from '../../sandbox/records/locate.ts';
import { onTerminal } from '../attach.ts';
import { defineCommand, JSON_OPTION } from '../command.ts';
import { print, printJson } from '../output.ts';
import { Dashboard } from '../top/dashboard.ts';
import { sandboxTable } from '../top/view.ts';

const TRIES = 20;

/** CPU is measured over a moment, which begins with the first question. */
async function measured(overview: Overview): Promise<Watched[]> {
  for (let tries = 1; ; tries++) {
    const infos = (await overview.read()).map(({ info }) => info);
    const ready = infos.every(({ state, usage, changed }) => state !== 'running' || (usage && changed !== null));
    if (ready || tries === TRIES) return infos;
    await sleep(250);
  }
}

export const command = defineCommand({
  usage: '',
  options: { all: { type: 'boolean', short: 'a', help: 'The sandboxes of every repository' }, ...JSON_OPTION },
  async run(_args, { all = false, json }) {
    const place = all ? undefined : await locate('.');
    // This follows a repository that has moved.
    if (place) await recordsOf(place);
    // The folder that we run in may be one that is removed.
    process.chdir('/');
    const overview = new Overview(place?.repo);
    if (!json && onTerminal() && process.env.TERM !== 'dumb') return new Dashboard(overview, all).run();
    const infos = await measured(overview);
    if (json) return printJson(infos);
    if (infos.length === 0) return print('No sandboxes. Make one with `ai sandbox create <branch>`.');
    print(sandboxTable({ infos, all, selected: -1 }, Number.POSITIVE_INFINITY).join('\n'));
  },
});
