import { z } from 'zod';
import { commandRefusal } from '../command-rules.ts';
import { plainOutput } from '../excerpt.ts';
import { fitOutput } from './long-output.ts';
import { defineTool, wholeNumber } from './tool.ts';

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;

export const bash = defineTool({
  name: 'Bash',
  description: `Runs a command in a sandbox, from the repository's root. Nothing carries over between calls but files: no cd, variable or background process. There is no input, and the network is limited to approved hosts. Scratch files go in $TMPDIR. timeout is in ms: ${DEFAULT_TIMEOUT_MS} by default, at most ${MAX_TIMEOUT_MS}.`,
  input: z.object({ command: z.string().min(1), timeout: wholeNumber, description: z.string().optional() }),
  readOnly: false,
  subject: (input) => input.command,
  async run({ command, timeout }, { workspace, permissions, run }) {
    const refusal = commandRefusal(command, permissions, workspace.dir);
    if (refusal) throw new Error(`The command was refused, and no part of it ran. ${refusal}`);

    const askedMs = Math.min(timeout || DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS);
    const timeoutMs = Math.max(1, Math.min(askedMs, run.timeoutMs));
    const result = await workspace.run(command, { ...run, timeoutMs }).catch((error: Error) => error);
    run.signal.throwIfAborted();
    if (result instanceof Error) {
      return { content: `The command could not be run: ${result.message}`, isError: true, touched: 'any' };
    }

    const failed = result.timedOut || result.exitCode !== 0;
    const limit = timeoutMs < askedMs ? 'your time budget ran out' : 'it reached its timeout';
    const lines = [
      await fitOutput(plainOutput(result.output), workspace.tmpDir),
      result.timedOut && `Stopped after ${Math.round(timeoutMs / 1000)} s: ${limit}.`,
      failed && !result.timedOut && (result.exitCode === null ? 'Killed by a signal.' : `Exit code ${result.exitCode}`),
      result.deniedHosts.length > 0 && `The sandbox denied network access to: ${result.deniedHosts.join(', ')}`,
    ];
    return {
      content: lines.filter(Boolean).join('\n') || '(no output)',
      isError: failed,
      touched: 'any',
      deniedHosts: failed ? result.deniedHosts : [],
    };
  },
});
