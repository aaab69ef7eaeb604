// A small process that starts git for the bot. Spawning blocks its caller for milliseconds, and an edit needs four.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { GitPluginError, simpleGit } from 'simple-git';
import { failedToRun, type GitOutput } from './output.ts';

export type GitRequest = {
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** The git settings that `env` holds. */
  keys: string[];
  input?: string | Uint8Array;
  stallMs: number;
  asOperator?: boolean;
};

/** For commands that talk to the remote or sign, whose helpers (SSH, GPG) can keep the pipes open after git exits. */
async function runWithHelpers({ args, cwd, env, keys, input = '', stallMs }: GitRequest): Promise<GitOutput> {
  let output: GitOutput | undefined;
  await simpleGit({
    baseDir: cwd,
    allowConfig: keys,
    allowEnvironment: Object.keys(env),
    completion: { onClose: true, onExit: 1000 },
    timeout: { block: stallMs },
    input: () => Buffer.from(input),
    errors: (error, { exitCode, stdOut, stdErr }) => {
      const stalled = error instanceof GitPluginError && error.plugin === 'timeout';
      output = { code: exitCode ?? -1, stalled, stdout: Buffer.concat(stdOut), stderr: `${Buffer.concat(stdErr)}` };
      return undefined;
    },
  })
    .env(env)
    .raw(args);
  return output ?? failedToRun('it gave no result');
}

/** Most local commands print nothing, and simple-git waits 50 ms after each such command. */
function runLocal({ args, cwd, env, input, stallMs }: GitRequest): Promise<GitOutput> {
  return new Promise((resolve, reject) => {
    const child = spawn('git', args, { cwd, env });
    // Node reports a missing folder as a missing program.
    child.on('error', (error) => reject(existsSync(cwd) ? error : new Error(`${cwd} does not exist`)));
    if (!child.pid) return;
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    const finish = (code: number | null) => {
      clearTimeout(stall);
      resolve({
        code: code ?? -1,
        stalled: child.killed,
        stdout: Buffer.concat(stdout),
        stderr: `${Buffer.concat(stderr)}`,
      });
    };
    const stall = setTimeout(() => finish(child.kill() ? null : child.exitCode), stallMs);
    child.stdout.on('data', (chunk: Buffer) => stdout.push(chunk) && stall.refresh());
    child.stderr.on('data', (chunk: Buffer) => stderr.push(chunk) && stall.refresh());
    // Git may exit without reading its input, and its exit code then says why.
    child
      .on('close', finish)
      .stdin.on('error', () => {})
      .end(input);
  });
}

process.on('message', async ([id, request]: [number, GitRequest]) => {
  const output = await (request.asOperator ? runWithHelpers : runLocal)(request).catch(failedToRun);
  process.send?.([id, output], () => {});
});
// A supervisor may signal every process at once. This one exits after the bot, and ends its git commands too.
process.on('SIGTERM', () => {});
process.on('disconnect', () => {
  process.kill(0, 'SIGTERM');
  process.exit();
});
