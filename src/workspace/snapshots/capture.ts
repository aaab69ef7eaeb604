import type { Stats } from 'node:fs';
import { lstat, readFile, readlink } from 'node:fs/promises';
import { posix } from 'node:path';
import { withAccess } from '../folders.ts';
import { foldersOf, hashObject } from '../git/commits.ts';
import { GitError } from '../git/errors.ts';
import { fieldsOf, objectId } from '../git/git.ts';
import { readObjects } from '../git/reader.ts';
import { isAmong } from '../git/start.ts';
import { type Checkout, type Dirty, OTHER_LFS_SERVER } from './checkout.ts';

export type Undone = { path: string; why: string };
type Found = Dirty & { stats?: Stats };

const MB = 1024 * 1024;
/** GitHub refuses a larger file. */
const MAX_FILE_BYTES = 100 * MB;
/** A snapshot is held in memory and stored in the database. */
const MAX_SNAPSHOT_BYTES = 200 * MB;
const MAX_ROUNDS = 50;

/** Undoes on disk what may not be kept, and stages the rest. `tree` is absent when nothing is left. */
export async function capture(
  checkout: Checkout,
  options: { records: string[]; origin: string; written?: string[] },
): Promise<{ tree?: string; undone: Undone[] }> {
  const undone: Undone[] = [];
  // A file that steers git can change how any other path looks.
  let written = options.written?.some((path) => /(^|\/)\.git/.test(path)) ? undefined : options.written;
  // Undoing can uncover more: the files of a nested repository, or of a folder that a symlink had replaced.
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const dirty = await Promise.all([checkout.status(written), written ? [] : checkout.ignoredAt(options.records)]);
    const found = await inspect(checkout, dirty.flat());
    if (found.length === 0) return { undone };
    let refused = await refusals(checkout, found, options.records);
    if (refused.size === 0) {
      const why = 'Git cannot store it: its name, type, permissions or encoding is not allowed.';
      refused = new Map((await checkout.stage(found)).map((file) => [file, why]));
    }
    if (refused.size === 0) {
      if (found.some(({ path }) => posix.basename(path) === '.gitignore')) await dropIgnored(checkout, options.origin);
      return { tree: await checkout.writeTree(), undone };
    }
    await withAccess(checkout.dir, () => checkout.undo([...refused.keys()]));
    for (const [{ path }, why] of refused) undone.push({ path: checkout.redact(path.replace(/\/$/, '')), why });
    written = undefined;
  }
  throw new GitError('failed', `The change to ${undone.at(-1)?.path} could not be undone. Retry.`);
}

/** Leaves out files that hold their blob's very bytes, which git calls modified if it would now convert them. */
export async function inspect(checkout: Checkout, dirty: Dirty[]): Promise<Found[]> {
  if (dirty.length === 0) return [];
  const converts = checkout.conversions !== '';
  const statsOf = ({ state, raw }: Dirty) =>
    state === 'new' || state === 'modified' ? lstat(checkout.fileOf(raw)) : undefined;
  const found: Found[] = [];
  for (const file of await Promise.all(dirty.map(async (file) => ({ ...file, stats: await statsOf(file) })))) {
    const comparable = converts && file.id && file.stats?.isFile() && file.stats.size <= MAX_FILE_BYTES;
    const content = comparable && (await readFile(checkout.fileOf(file.raw)).catch(() => undefined));
    if (!content || hashObject('blob', content) !== file.id) found.push(file);
  }
  return found;
}

async function refusals(checkout: Checkout, all: Found[], records: string[]): Promise<Map<Dirty, string>> {
  const found = all.filter(({ state }) => state !== 'staged');
  const recordFolders = new Set(records.flatMap(foldersOf));
  const filters = await filtersOf(checkout, found);
  const refused = new Map<Dirty, string>();
  const reasonFor = async (file: Found): Promise<string | undefined> => {
    const { path, state, stats } = file;
    if (state === 'repository') return 'A repository inside the repository cannot be pushed. Its .git was removed.';
    if (isAmong(path, records) || (state === 'new' && recordFolders.has(path))) {
      return 'The plan and the records are not for agents to change.';
    }
    if (path === '.gitmodules') return 'Only a person can add or change submodules.';
    if (path === '.lfsconfig') return 'Only a person can change the Git LFS settings.';
    if (stats && stats.size > MAX_FILE_BYTES) {
      return `It is over ${MAX_FILE_BYTES / MB} MB. Keep such files in an ignored folder.`;
    }
    if (posix.basename(path) === '.gitattributes' && (await addsFilter(checkout, file))) {
      return 'Only a person can put files under a filter such as Git LFS, which hides them from the diff.';
    }
    if (await addsSecret(checkout, file)) return "It holds one of the bot's own secrets, which are never committed.";
    return filterProblem(checkout, filters.get(path));
  };
  for (const file of found) {
    const why = await reasonFor(file);
    if (why) refused.set(file, why);
  }
  return refused.size > 0 ? refused : surplus(found);
}

/** The largest files go first, until the rest fits. */
function surplus(found: Found[]): Map<Dirty, string> {
  const size = ({ stats }: Found) => stats?.size ?? 0;
  const why = `One step may change at most ${MAX_SNAPSHOT_BYTES / MB} MB. Keep generated files in an ignored folder.`;
  const refused = new Map<Dirty, string>();
  let total = 0;
  for (const file of found.toSorted((a, b) => size(a) - size(b))) {
    total += size(file);
    if (total > MAX_SNAPSHOT_BYTES) refused.set(file, why);
  }
  return refused;
}

async function filtersOf(checkout: Checkout, found: Found[]): Promise<Map<string, string>> {
  const filters = new Map<string, string>();
  if (!checkout.conversions.includes('filter=')) return filters;
  const input = found.flatMap(({ path, stats }) => (stats?.isFile() ? `${path}\0` : [])).join('');
  // The index's attributes count, so that removing a rule in the same step changes nothing.
  const fields = fieldsOf(await checkout.git(['check-attr', '--cached', '-z', '--stdin', 'filter'], { input }));
  for (let at = 0; at < fields.length; at += 3) filters.set(fields[at] ?? '', fields[at + 2] ?? '');
  return filters;
}

function filterProblem(checkout: Checkout, filter = 'unset'): string | undefined {
  // Notebook filters only drop output; others, such as git-crypt, keep a file secret.
  if (/^(unspecified|unset|set|nb.*)$/.test(filter)) return undefined;
  if (filter !== 'lfs') return `It needs the git filter "${filter}", which the bot does not run.`;
  if (!checkout.conversions.includes(OTHER_LFS_SERVER)) return undefined;
  return 'It belongs on the Git LFS server that .lfsconfig names, which the bot does not use.';
}

/** A file in which people have committed one can still be edited. */
async function addsSecret(checkout: Checkout, { path, raw, state, stats }: Found): Promise<boolean> {
  if (state === 'new' && checkout.redact(path) !== path) return true;
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return false;
  const content = stats.isFile() ? readFile(checkout.fileOf(raw), 'utf8') : readlink(checkout.fileOf(raw));
  const now = await content.catch(() => '');
  if (checkout.redact(now) === now) return false;
  const [before] = await readObjects(checkout.bare, [`${checkout.head}:${path}`]);
  const known = new Set(before?.content.toString().split('\n'));
  const added = now
    .split('\n')
    .filter((line) => !known.has(line))
    .join('\n');
  return checkout.redact(added) !== added;
}

async function addsFilter(checkout: Checkout, { path, raw, stats }: Found): Promise<boolean> {
  if (!stats?.isFile()) return false;
  const rules = (content: Buffer | undefined) => content?.toString().match(/^.*filter=.*$/gm) ?? [];
  const now = rules(await readFile(checkout.fileOf(raw)).catch(() => undefined));
  if (now.length === 0) return false;
  const [before] = await readObjects(checkout.bare, [`${checkout.head}:${path}`]);
  const known = new Set<string>(rules(before?.content));
  return now.some((rule) => !known.has(rule));
}

/** Build output that was made before its ignore rule leaves the snapshot, as it would never have been committed. */
async function dropIgnored(checkout: Checkout, origin: string): Promise<void> {
  const args = ['ls-files', '-z', '--cached', '--ignored', '--exclude-per-directory=.gitignore'];
  const ignored = fieldsOf(await checkout.git(args), 'latin1');
  if (ignored.length === 0) return;
  const original = await checkout.bare(['ls-tree', '-r', '-z', '--name-only', objectId(origin)]);
  const tracked = new Set(fieldsOf(original, 'latin1'));
  await checkout.stage(ignored.filter((raw) => !tracked.has(raw)).map((raw) => ({ path: raw, raw, state: 'deleted' })));
}
