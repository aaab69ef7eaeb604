import { execFile } from 'node:child_process';
import { rgPath } from '@vscode/ripgrep';
import { readingOnly } from '../../workspace/sandbox.ts';
import { spawnTurn } from '../../workspace/spawn-turn.ts';
import type { ToolContext } from './tool.ts';

const TIMEOUT_MS = 30_000;
const MAX_OUTPUT_BYTES = 32_000_000;

/** It follows no link past the rules, reads no settings but .gitignore files, and never quotes one. */
const CONFINED = [
  '--no-config',
  '--no-follow',
  '--no-ignore-dot',
  '--no-ignore-global',
  '--no-ignore-exclude',
  '--no-ignore-messages',
  '--no-messages',
  '--hidden',
];

export async function ripgrep(
  args: string[],
  paths: string[],
  cwd: string,
  { workspace, run }: ToolContext,
): Promise<string> {
  const timeout = Math.max(1, Math.ceil(Math.min(TIMEOUT_MS, run.timeoutMs)));
  const [file, confined] = readingOnly(rgPath, [workspace.dir, workspace.tmpDir], cwd);
  const options = { env: {}, signal: run.signal, timeout, maxBuffer: MAX_OUTPUT_BYTES };
  await spawnTurn();
  return new Promise((resolve, reject) => {
    execFile(
      file,
      [...confined, ...CONFINED, ...args, '--glob=!.git', '--', ...paths],
      options,
      (error, stdout, stderr) => {
        // 1 is no match, and a silent 2 is a file that could not be opened.
        if (!error || ((error.code === 1 || error.code === 2) && !stderr)) resolve(stdout);
        else if (error.code === 1 || error.code === 2) reject(new Error(stderr.trim()));
        else if (error.killed || error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
          reject(new Error('The search took too long or found too much. Narrow the path or the pattern.'));
        } else reject(error);
      },
    );
  });
}
