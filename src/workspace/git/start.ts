import { EMPTY_COMMIT, privateCommit, type Write, writeCommit } from './commits.ts';
import { fieldsOf, type Git, objectId, textOf } from './git.ts';
import { type Conflict, markConflicts, mergeCommits } from './merge.ts';
import { readObjects } from './reader.ts';

export type Start = {
  commit: string;
  /** The publishable commits that it is made of. */
  parents: string[];
  /** The base branch's commit. */
  base: string;
  baseBranch: string;
  /** Files with markers. */
  conflicts: string[];
};

export type Records = {
  /** Files, or folders ending in `/`. */
  records: string[];
  mergeRecord: (path: string, theirs: Uint8Array, ours: Uint8Array) => Uint8Array;
};

const MAX_SQUASH_TRIALS = 100;

export function isAmong(path: string, places: string[]): boolean {
  return places.some((place) => (place.endsWith('/') ? `${path}/`.startsWith(place) : path === place));
}

export async function forkPoint(git: Git, tip: string, base: string): Promise<string | undefined> {
  if (tip === base) return tip;
  return textOf(await git(['merge-base', objectId(tip), objectId(base)], { accept: [1] })) || undefined;
}

/** The branch's tip with the base merged in. */
export async function mergeBaseIn(
  git: Git,
  tip: string | undefined,
  base: string,
  rules: Records,
): Promise<Omit<Start, 'baseBranch'>> {
  const only = (commit: string) => ({ commit, parents: commit === EMPTY_COMMIT ? [] : [commit], base, conflicts: [] });
  if (!tip || tip === base) return only(base);
  if (base === EMPTY_COMMIT) return only(tip);
  const shared = await forkPoint(git, tip, base);
  if (shared === tip) return only(base);
  if (shared === base) return only(tip);

  // Git cannot see a squash merge. Told of it, it neither conflicts with the copy nor undoes a later revert.
  const squashed = await lastSquashed(git, tip, base);
  const incoming = squashed ? await privateCommit(git, base, [base, squashed], 'Squash merge') : base;
  const merge = await mergeCommits(git, tip, incoming);
  const isRecord = ({ path }: Conflict) => isAmong(path, rules.records);
  const code = merge.conflicts.filter((conflict) => !isRecord(conflict));
  const writes = [
    ...(await markConflicts(git, merge, code)),
    ...(await Promise.all(merge.conflicts.filter(isRecord).map((conflict) => settleRecord(git, conflict, rules)))),
  ];
  const commit = await writeCommit(git, { tree: merge.tree, parents: [tip, base], writes, message: 'Merge the base' });
  return { commit, parents: [tip, base], base, conflicts: code.map(({ path }) => path) };
}

async function settleRecord(git: Git, { path, current, incoming }: Conflict, rules: Records): Promise<Write> {
  if (!current || !incoming) return current ?? incoming ?? { path };
  const [theirs, ours] = await readObjects(git, [incoming.id, current.id]);
  if (!theirs || !ours) return incoming;
  return { path, mode: incoming.mode, content: rules.mergeRecord(path, theirs.content, ours.content) };
}

/** The branch's newest commit whose changes all arrived in one of the base's commits, as a squash or a rebase. */
async function lastSquashed(git: Git, tip: string, base: string): Promise<string | undefined> {
  const [own, based] = await Promise.all([
    history(git, ['--diff-merges=combined', `${base}..${tip}`]),
    history(git, ['--first-parent', `${tip}..${base}`]),
  ]);
  const ownPaths = new Set(own.flatMap(({ paths }) => paths));
  const copies = based.filter(({ paths }) => paths.every((path) => ownPaths.has(path)));
  let trials = 0;
  for (const { commit, paths } of own) {
    const touched = new Set(paths);
    for (const copy of copies) {
      if (touched.size > 0 && !copy.paths.some((path) => touched.has(path))) continue;
      if (++trials > MAX_SQUASH_TRIALS) return undefined;
      const merge = await mergeCommits(git, copy.commit, commit);
      if (merge.conflicts.length === 0 && merge.tree === copy.tree) return commit;
    }
  }
  return undefined;
}

async function history(git: Git, range: string[]): Promise<{ commit: string; tree: string; paths: string[] }[]> {
  const flags = ['-z', '--name-only', '--no-renames', '--topo-order', '--format=/%H %T'];
  const commits: { commit: string; tree: string; paths: string[] }[] = [];
  // No path starts with a slash.
  for (const field of fieldsOf(await git(['log', ...flags, ...range]))) {
    if (field.startsWith('/')) commits.push({ commit: field.slice(1, 41), tree: field.slice(42, 82), paths: [] });
    else if (field) commits.at(-1)?.paths.push(field.replace(/^\n/, ''));
  }
  return commits;
}
