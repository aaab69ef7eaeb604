import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { isWithin, markUsed, type Place, refuseWhileSecretsAreOut } from './place.ts';

const { O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
const MAX_PATH_LENGTH = 4096;
const MAX_LINKS = 40;

/** The message is written for the agent. */
export class PathError extends Error {
  override readonly name = 'PathError';
  /** The system's code, such as ENOENT, where the disk refused. */
  readonly code: string | undefined;

  constructor(message: string, code?: string) {
    super(message);
    this.code = code;
  }
}

const NOT_A_FILE = 'is not a regular file';
const REASONS: Record<string, string> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder, not a file',
  ENOTDIR: 'goes through something that is not a folder',
  ELOOP: 'goes through a symbolic link that loops or has just changed',
  ENXIO: NOT_A_FILE,
  EACCES: 'has permissions that do not allow this',
  ENAMETOOLONG: 'has a name that is too long',
  ETXTBSY: 'is a program that is running',
};

type Target = { root: string; tree: string; absolute: string };

/** Resolves symbolic links. The path need not exist; it must lie in the tree or in the workspace's TMPDIR. */
export async function locate(place: Place, path: string): Promise<{ absolute: string; relative: string }> {
  return explained(path, () => {
    const { tree, absolute } = confine(place, path);
    return { absolute, relative: relative(tree, absolute) };
  });
}

/** Refuses a file of more than `maxBytes`. */
export async function readFile(place: Place, path: string, maxBytes: number): Promise<Uint8Array> {
  return explained(path, () =>
    withFile(confine(place, path), path, O_RDONLY, (file, size) => {
      if (size > maxBytes) {
        throw new PathError(`${path} has ${size} bytes; the limit is ${maxBytes}. Use a command to read a part of it.`);
      }
      return readFileSync(file);
    }),
  );
}

/** Makes missing folders, and keeps the mode of an existing file. */
export async function writeFile(place: Place, path: string, content: Uint8Array | string): Promise<void> {
  return explained(path, () => {
    const target = confine(place, path);
    if (target.root !== target.tree)
      throw new PathError(`${path} is outside the workspace. Write inside ${place.dir}.`);
    refuseReserved(place, path, relative(target.tree, target.absolute));
    // A record may itself be a link, whose target has an ordinary name.
    refuseReserved(place, path, relative(place.dir, resolve(place.dir, path)));
    markUsed(place);
    return withFile(target, path, O_WRONLY | O_CREAT, (file) => {
      writeFileSync(file, content);
      // Emptying it first would make ext4 write it out at once.
      ftruncateSync(file, Buffer.byteLength(content));
    });
  });
}

function confine(place: Place, path: string): Target {
  if (path.length > MAX_PATH_LENGTH || path.includes('\0')) {
    throw new PathError(`A path has at most ${MAX_PATH_LENGTH} characters and no NUL character.`);
  }
  refuseWhileSecretsAreOut(place);
  const tree = realpathSync.native(place.dir);
  const absolute = followLinks(tree, path);
  const root = isWithin(absolute, tree) ? tree : followLinks('/', place.tmpDir);
  if (!isWithin(absolute, root)) throw new PathError(`${path} is outside the workspace. Use a path in ${place.dir}.`);
  return { root, tree, absolute };
}

/** Like realpath, but the end of the path, or of a link, may be missing. */
function followLinks(from: string, path: string): string {
  const names = path.split('/').reverse();
  let current = isAbsolute(path) ? '/' : from;
  let links = 0;
  for (let name = names.pop(); name !== undefined; name = names.pop()) {
    current = join(current, name);
    const target = linkTarget(current);
    if (target === undefined) continue;
    if (++links > MAX_LINKS) throw new PathError(`${path} ${REASONS.ELOOP}.`, 'ELOOP');
    current = isAbsolute(target) ? '/' : dirname(current);
    names.push(...target.split('/').reverse());
  }
  return current;
}

function linkTarget(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    // Opening reports the cause, and only for a path inside the workspace.
    return undefined;
  }
}

/** Names that macOS or Windows would take for one name fold to the same text, since colleagues check the tree out. */
function fold(path: string): string[] {
  return path
    .normalize('NFC')
    .toLowerCase()
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .split(/[/\\]/)
    .filter((name) => name !== '')
    .map((name) => name.replace(/(?<=[^. ])[. ]+$/, ''));
}

function refuseReserved(place: Place, path: string, inTree: string): void {
  const names = fold(inTree);
  if (names.some((name) => /^(\.git|git~1)(:|$)/.test(name))) {
    throw new PathError(`${path} belongs to git and cannot be written. The bot makes the commits.`);
  }
  // A file in the place of a record's folder, or a folder in the place of a record, would block the record too.
  const collides = (record: string) => fold(record).every((name, at) => at >= names.length || name === names[at]);
  if (names.length > 0 && place.records.some(collides)) {
    throw new PathError(
      `${path} is one of the bot's records and cannot be written. Put what you found in your return.`,
    );
  }
}

/** Opens each name relative to the folder opened before it and follows no link, so a swap since `confine` fails. */
function withFile<T>(target: Target, path: string, flags: number, use: (file: number, size: number) => T): T {
  const names = relative(target.root, target.absolute).split('/');
  const last = names.pop();
  let folder = openSync(target.root, O_RDONLY | O_DIRECTORY);
  let file: number | undefined;
  try {
    for (const name of names) {
      const next = `/proc/self/fd/${folder}/${name}`;
      if (flags & O_CREAT && !lstatSync(next, { throwIfNoEntry: false })) mkdirSync(next);
      const opened = openSync(next, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
      closeSync(folder);
      folder = opened;
    }
    // Without O_NONBLOCK, opening a FIFO waits for ever.
    file = openSync(`/proc/self/fd/${folder}/${last || '.'}`, flags | O_NOFOLLOW | O_NONBLOCK);
    const stats = fstatSync(file);
    if (stats.isDirectory()) throw new PathError(`${path} ${REASONS.EISDIR}.`, 'EISDIR');
    if (!stats.isFile()) throw new PathError(`${path} ${NOT_A_FILE}.`);
    return use(file, stats.size);
  } finally {
    closeSync(folder);
    if (file !== undefined) closeSync(file);
  }
}

function explained<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof PathError || !(error instanceof Error && 'errno' in error && 'code' in error)) throw error;
    const code = String(error.code);
    throw new PathError(`${path} ${REASONS[code] ?? `cannot be used (${code})`}.`, code);
  }
}
