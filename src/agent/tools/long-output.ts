import { randomBytes } from 'node:crypto';
import { lstat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cutMiddle } from '../excerpt.ts';
import { MAX_RESULT_CHARS } from './tool.ts';

export async function fitOutput(output: string, tmpDir: string): Promise<string> {
  if (output.length <= MAX_RESULT_CHARS) return output;
  const rest = await saveOutput(output, tmpDir).then(
    (path) => `All ${output.split('\n').length} lines are in ${path}: use Grep, or Read with offset and limit.`,
    () => 'To see them, ask for less, or run the command again through grep, head or tail.',
  );
  return cutMiddle(output, MAX_RESULT_CHARS, `[${output.length - MAX_RESULT_CHARS} characters left out. ${rest}]`);
}

/** Commands can write in this folder, so the file is a new one directly in it: `wx` follows no link. */
async function saveOutput(output: string, tmpDir: string): Promise<string> {
  if (!(await lstat(tmpDir)).isDirectory()) throw new Error(`${tmpDir} is not a folder`);
  const path = join(tmpDir, `output-${randomBytes(6).toString('hex')}.txt`);
  await writeFile(path, output, { flag: 'wx' });
  return path;
}
