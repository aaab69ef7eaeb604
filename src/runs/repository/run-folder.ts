import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join, posix } from 'node:path';
import { mergeProgress } from '../../plan/progress.ts';
import { packsOf } from '../../store/packs.ts';
import type { Request, Run } from '../../store/runs.ts';
import { removeFolder } from '../../workspace/fs/folders.ts';
import type { Repository } from '../../workspace/repository.ts';
import { openRepository } from '../../workspace/repository.ts';
import type { PackStore } from '../../workspace/snapshots/packs.ts';
import { FILES_FOLDER } from '../../workspace/workspace.ts';
import { type Engine, sourceOf } from '../engine.ts';
import { type Branch, branchPast } from './branch-past.ts';

type Identity = {
  id: string;
  origin: Branch & Pick<Run['origin'], 'records'> & { request?: { kind: Request['kind'] } };
};

/** By folder: how many jobs are in it, and whether the last one out removes it. */
const inUse = new Map<string, { jobs: number; doomed: boolean }>();
const removing = new Map<string, Promise<void>>();

const TRASH = '.removed';

export const runsFolder = (engine: Engine) => join(engine.settings.dataDir, 'runs');

/** Lends a run's private git folder. It is a cache of the stored packs, so `drop` loses nothing. */
export async function withRepository<T>(
  engine: Engine,
  run: Identity,
  body: (repo: Repository, drop: () => void) => Promise<T>,
  packs: PackStore = packsOf(engine.store, run.id),
): Promise<T> {
  const dir = join(runsFolder(engine), run.id);
  const use = inUse.get(dir) ?? { jobs: 0, doomed: false };
  inUse.set(dir, use);
  use.jobs++;
  try {
    await removing.get(dir);
    const past = () => branchPast(engine, run.origin, run.origin.request?.kind === 'follow-up');
    const { sandbox, environments } = engine;
    const options = { records: run.origin.records, mergeRecord, branchPast: past, packs, sandbox, environments };
    const repo = await openRepository(sourceOf(engine, run.origin.repository).clone, dir, options);
    return await body(repo, () => {
      use.doomed = true;
    });
  } finally {
    if (--use.jobs === 0) {
      inUse.delete(dir);
      if (use.doomed) await removeRunFolder(engine, run.id);
    }
  }
}

/** Does nothing while a job is in the folder. */
export async function removeRunFolder(engine: Engine, runId: string): Promise<void> {
  const dir = join(runsFolder(engine), runId);
  if (inUse.has(dir) || removing.has(dir)) return;
  const removal = discard(engine, dir)
    .catch((err) => engine.log.warn({ err, run: runId }, 'A workspace could not be removed'))
    .finally(() => removing.delete(dir));
  removing.set(dir, removal);
  await removal;
}

/** The rename comes first, so that a crash leaves no part of a folder under its run's name. */
async function discard({ environments }: Engine, dir: string): Promise<void> {
  if (!existsSync(dir)) return;
  const trash = dir.endsWith(TRASH) ? dir : dir + TRASH;
  await removeFolder(trash);
  if (trash === dir) return;
  for (const name of readdirSync(dir)) environments.reclaim(join(dir, name, FILES_FOLDER));
  renameSync(dir, trash);
  await removeFolder(trash);
}

/** Where a record has changed on both sides, people's version wins, and keeps the bot's entries. */
function mergeRecord(path: string, theirs: Uint8Array, ours: Uint8Array, dropped: Uint8Array[]): Uint8Array {
  return posix.basename(path).toLowerCase() === 'progress.md' ? mergeProgress(theirs, ours, dropped) : theirs;
}
