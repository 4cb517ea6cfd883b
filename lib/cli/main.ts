import { installedBuild } from '../sandbox/package-files.ts';
import { codeOf, toSandboxError } from '../sandbox/shared/errors.ts';
import { withSafePath } from '../sandbox/shared/host-paths.ts';
import { printable } from '../sandbox/shared/text.ts';
import { onTrace } from '../sandbox/shared/trace.ts';
import { usageError } from './command.ts';
import { ALIASES, COMMANDS } from './commands.ts';
import { parse } from './parse.ts';

const HELP = ['help', '--help', '-h'];

/** What is known so far about how a failure should be reported. */
const failure = { exitCode: 1, json: false, verbose: false };

async function show(text: string | Promise<string>): Promise<undefined> {
  process.stdout.write(`${await text}\n`);
}

async function unknown(typed: string): Promise<never> {
  const { didYouMean } = await import('../sandbox/config/suggest.ts');
  throw usageError(
    `There is no command ${typed}${didYouMean(typed, Object.keys(COMMANDS)) || '.'}`,
    '`ai --help` lists the commands.',
  );
}

async function dispatch([group, typed, ...words]: string[]): Promise<unknown> {
  if (group === '--version' || group === '-V') return show(installedBuild().version);
  const [topic = ''] = words;
  if (group === 'sandbox' && typed === 'help' && Object.hasOwn(COMMANDS, topic))
    return dispatch([group, topic, '--help']);
  if (!group || HELP.includes(group) || (group === 'sandbox' && (!typed || HELP.includes(typed)))) {
    return show((await import('./help.ts')).overview());
  }
  if (group === 'completion') return (await import('./completion/index.ts')).completion(process.argv.slice(3));
  if (group !== 'sandbox' || !typed) {
    if (Object.hasOwn(COMMANDS, group))
      throw usageError(`There is no command ${group}.`, `Run \`ai sandbox ${group}\`.`);
    throw usageError(`There is no command ${group}.`, 'Commands start with `ai sandbox`; `ai --help` lists them.');
  }
  const name = Object.hasOwn(ALIASES, typed) ? (ALIASES[typed] as string) : typed;
  const { command } = await ((Object.hasOwn(COMMANDS, name) && COMMANDS[name]?.load()) || unknown(name));
  failure.json = 'json' in command.options && !command.runsCommand && words.includes('--json');
  const { args, options } = await parse(command, words);
  if (options.help) return show((await import('./help.ts')).commandHelp(name, command));
  Object.assign(failure, { exitCode: command.runsCommand ? 125 : 1, json: options.json, verbose: options.verbose });
  if (options.verbose) onTrace((text) => process.stderr.write(`${printable(text, { multiline: true })}\n`));
  return command.run(args, options);
}

async function report(thrown: unknown): Promise<number> {
  const { printError, printJson } = await import('./output.ts');
  const error = toSandboxError(thrown);
  const { code, message, hint } = error;
  if (failure.json) printJson({ error: { code, message, hint } });
  printError(error);
  if (failure.verbose && code === 'UNEXPECTED') console.error(thrown);
  if (code === 'ABORTED') return Number(process.exitCode ?? 130);
  return code === 'USAGE' ? 2 : failure.exitCode;
}

// For the editor, the browser and whatever else a command starts by name.
if (process.env.PATH) process.env.PATH = withSafePath(process.env).PATH;
let lostOutput: unknown;
// A reader such as `head` may leave early, and a terminal may close. Output that a full disk lost is a failure.
process.stdout.on('error', (error) => {
  if (!['EPIPE', 'ECONNRESET', 'EIO'].includes(codeOf(error) ?? '')) lostOutput ??= error;
});
process.once('beforeExit', async () => {
  if (lostOutput) process.exitCode = await report(lostOutput);
});
process.stderr.on('error', () => {});
void dispatch(process.argv.slice(2))
  .catch(report)
  .then((exitCode) => {
    process.exitCode = typeof exitCode === 'number' ? exitCode : 0;
  });
