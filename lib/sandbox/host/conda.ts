import { readerOf } from '../../runtimes/files.ts';
import { homeOf } from '../shared/host-paths.ts';

/** The mirror under which the user's conda or mamba finds channels, if they have set one. It may hold a password. */
export function channelAlias(): string | undefined {
  const { env } = process;
  const files = ['.mambarc', '.condarc'].map(readerOf(homeOf(env))).join('\n');
  return (
    env.MAMBA_CHANNEL_ALIAS || env.CONDA_CHANNEL_ALIAS || /^channel_alias:\s*["']?(http[^\s"']+)/m.exec(files)?.[1]
  );
}
