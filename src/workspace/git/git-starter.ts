// A small process that starts git for the bot. A start holds up its caller for milliseconds, and an edit needs four.
import { GitPluginError, simpleGit } from 'simple-git';
import type { GitOutput } from './output.ts';

export type Order = {
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The settings that `env` holds. */
  keys: string[];
  input?: string | Uint8Array;
  stallMs: number;
  /** A shared SSH connection can hold the pipes open long after git has exited. */
  pipesMayLinger: boolean;
};

const NO_BYTES = Buffer.alloc(0);

async function run({ args, cwd, env, keys, input = '', stallMs, pipesMayLinger }: Order): Promise<GitOutput> {
  let output: GitOutput = { code: -1, stalled: false, stdout: NO_BYTES, stderr: '' };
  try {
    await simpleGit({
      baseDir: cwd,
      allowConfig: keys,
      allowEnvironment: Object.keys(env),
      completion: { onClose: true, onExit: pipesMayLinger ? 1000 : false },
      timeout: { block: stallMs },
      input: () => Buffer.from(input),
      errors: (error, result) => {
        output = {
          code: result.exitCode ?? -1,
          stalled: error instanceof GitPluginError && error.plugin === 'timeout',
          // Taking the chunks spares simple-git from decoding them as text.
          stdout: Buffer.concat(result.stdOut.splice(0)),
          stderr: Buffer.concat(result.stdErr).toString(),
        };
        return undefined;
      },
    })
      .env(env)
      // simple-git waits 50 ms after a command that printed nothing; an empty chunk counts as output.
      .outputHandler((_command, _stdout, stderr) => queueMicrotask(() => stderr.emit('data', NO_BYTES)))
      .raw(args);
    return output;
  } catch (error) {
    return { ...output, code: -1, stderr: String(error) };
  }
}

process.on('message', async ([id, order]: [number, Order]) => process.send?.([id, await run(order)], () => {}));
// A supervisor may signal every process at once. This one ends when the bot has, and takes its git commands along.
process.on('SIGTERM', () => {});
process.on('disconnect', () => {
  process.kill(0, 'SIGTERM');
  process.exit();
});
