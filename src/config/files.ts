import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { decodeText, splitLines } from '../plan/decode.ts';
import { SettingsError } from './error.ts';

/** No shell has seen a path that comes from a file, so `~` is expanded here. */
export function resolvePath(folder: string, path: string): string {
  return resolve(folder, path.replace(/^~(?=$|\/)/, homedir));
}

/** Undefined when there is no such file. */
export function readSettingsFile(path: string): string | undefined {
  try {
    return splitLines(decodeText(readFileSync(path))).join('\n');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    throw new SettingsError([`${path} cannot be read (${message}). It must be a file that this user may read.`]);
  }
}
