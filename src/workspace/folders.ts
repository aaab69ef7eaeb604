import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

export const UNBORN_HEAD = 'ref: refs/heads/unborn\n';

/** A short, stable folder name for any text. */
export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}

export function readNote(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, 'utf8') : undefined;
}

/** Whole or not at all, whenever the process dies. */
export function writeNote(file: string, content: string | Uint8Array): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.new`, content);
  renameSync(`${file}.new`, file);
}

/** Makes or completes a bare repository. Its HEAD stays unborn, so git reads no attributes from any tree. */
export function makeGitFolder(dir: string): void {
  if (existsSync(join(dir, 'HEAD'))) return;
  for (const folder of ['objects', 'refs']) mkdirSync(join(dir, folder), { recursive: true });
  writeNote(join(dir, 'config'), '[core]\n\trepositoryformatversion = 0\n\tbare = true\n');
  writeNote(join(dir, 'HEAD'), UNBORN_HEAD);
}

/** Also removes the read-only folders that some package managers leave. */
export async function removeFolder(dir: string): Promise<void> {
  await rm(dir, { recursive: true, force: true }).catch(async () => {
    await promisify(execFile)('chmod', ['-R', 'u+rwX', dir]);
    await rm(dir, { recursive: true, force: true });
  });
}
