// File access in folders where a command may swap any name for a link at any moment.
import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  readSync,
  type Stats,
} from 'node:fs';

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;

/** Without O_NONBLOCK, opening a named pipe waits for ever. */
export const NO_FOLLOW = O_NOFOLLOW | O_NONBLOCK;

/** A path's bytes, one a character, since a name need not be UTF-8. */
export const toRaw = (path: string) => Buffer.from(path).toString('latin1');

/**
 * Opens each folder of `raw` from the one before it and follows no link. `use` gets a path to the last name that stays
 * in that folder, and must not follow that name either.
 */
export function inFolderOf<T>(root: string, raw: string, use: (path: Buffer) => T, makeFolders = false): T {
  const names = raw.split('/');
  const last = names.pop() || '.';
  let folder = openSync(root, O_RDONLY | O_DIRECTORY);
  const inFolder = (name: string) => Buffer.from(`/proc/self/fd/${folder}/${name}`, 'latin1');
  try {
    for (const name of names) {
      if (makeFolders && !lstatSync(inFolder(name), { throwIfNoEntry: false })) mkdirSync(inFolder(name));
      const opened = openSync(inFolder(name), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
      closeSync(folder);
      folder = opened;
    }
    return use(inFolder(last));
  } finally {
    closeSync(folder);
  }
}

/** Undefined when the path does not exist, or goes through a link. */
export function statEntry(root: string, raw: string): Stats | undefined {
  try {
    return inFolderOf(root, raw, (path) => lstatSync(path));
  } catch {
    return undefined;
  }
}

/** A link's target, or a file's content up to the size in `stats`. Undefined when it cannot be read as such. */
export function readEntry(root: string, raw: string, stats: Stats): Buffer | undefined {
  try {
    return inFolderOf(root, raw, (path) => {
      if (stats.isSymbolicLink()) return readlinkSync(path, 'buffer');
      const file = openSync(path, O_RDONLY | NO_FOLLOW);
      try {
        if (!fstatSync(file).isFile()) return undefined;
        const content = Buffer.allocUnsafe(stats.size);
        return content.subarray(0, readSync(file, content));
      } finally {
        closeSync(file);
      }
    });
  } catch {
    return undefined;
  }
}
