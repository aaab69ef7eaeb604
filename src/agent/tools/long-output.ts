import { randomBytes } from 'node:crypto';
import { SANDBOX_PATHS } from '../../workspace/sandbox/sandbox.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { cutMiddle } from '../excerpt.ts';
import { MAX_RESULT_CHARS } from './tool.ts';

export async function fitOutput(output: string, workspace: Workspace): Promise<string> {
  if (output.length <= MAX_RESULT_CHARS) return output;
  const path = `${SANDBOX_PATHS.tmp}/output-${randomBytes(6).toString('hex')}.txt`;
  const rest = await workspace.writeFile(path, output).then(
    () => `All ${output.split('\n').length} lines are in ${path}: use Grep, or Read with offset and limit.`,
    () => 'To see them, ask for less, or run the command again through grep, head or tail.',
  );
  return cutMiddle(output, MAX_RESULT_CHARS, `[${output.length - MAX_RESULT_CHARS} characters left out. ${rest}]`);
}
