import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { removeAll } from '../folders.ts';

/** Each path, one byte a character, with a stamp that no change to it can keep. */
type Inventory = Map<string, string>;

/** Undefined where a folder cannot be read. Links are not followed. */
export async function takeInventory(folders: string[]): Promise<Inventory | undefined> {
  const format = ['-type', 'd', '-printf', 'folder %m\\0%p\\0', '-o', '-printf', '%i %s %C@\\0%p\\0'];
  const options = { encoding: 'latin1' as const, maxBuffer: Number.POSITIVE_INFINITY };
  const listed = await promisify(execFile)('find', [...folders, ...format], options).catch(() => undefined);
  if (!listed) return undefined;
  return new Map(
    Array.from(listed.stdout.matchAll(/([^\0]*)\0([^\0]*)\0/g), ([, stamp = '', path = '']) => [path, stamp]),
  );
}

/** Removes what is new in the folders. False when that does not bring them back. No command may be running in them. */
export async function returnTo(before: Inventory, folders: string[]): Promise<boolean> {
  const now = await takeInventory(folders);
  if (!now || [...before].some(([path, stamp]) => now.get(path) !== stamp)) return false;
  const added = [...now.keys()].filter((path) => !before.has(path) && before.has(dirname(path)));
  if (added.length === 0) return true;
  return removeAll(Buffer.from(`${added.join('\0')}\0`, 'latin1')).then(
    () => true,
    () => false,
  );
}
