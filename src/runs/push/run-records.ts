// The records of a run, which live on a branch of their own. Those of a dispatch stay beside its plan.

import { LRUCache } from 'lru-cache';
import { addToProgress } from '../../plan/progress.ts';
import { type RunRecord, recordsOf } from '../../store/records.ts';
import type { Run } from '../../store/runs.ts';
import { isFileMode, listTree, type Reader } from '../../workspace/git/reader.ts';
import type { Edit } from '../../workspace/repository.ts';
import type { Job } from '../job.ts';
import { RECORDS_BRANCH, recordFolders, runFile } from '../repository/starting-point.ts';
import { withoutCredentials } from './credentials.ts';
import { editsFor, isPart } from './records.ts';

type Context = Pick<Job, 'engine' | 'run' | 'repo'>;
export type RecordFiles = Map<string, Uint8Array>;

/** The run whose folders on the records branch this one writes to. Undefined for a dispatch and its follow-ups. */
export function recordsOwner({ id, origin: { request, progressPath } }: Run): string | undefined {
  if (request.kind === 'run') return id;
  return request.kind === 'follow-up' && progressPath === runFile(request.of, 'progress.md') ? request.of : undefined;
}

export const recordsBranch = (run: Run) => (recordsOwner(run) ? RECORDS_BRANCH : run.origin.branch);

export async function readRecords(reader: Reader, commit: string, runId: string): Promise<RecordFiles> {
  const entries = await listTree(reader.git, commit, ['-r'], recordFolders(runId));
  return reader.readMany(
    commit,
    entries.filter(({ mode }) => isFileMode(mode)).map(({ path }) => path),
  );
}

/** A stored record never changes, and all of a run's are needed at each push and by each agent. */
const scanned = new LRUCache<string, RunRecord>({
  maxSize: 20_000_000,
  sizeCalculation: (record) => JSON.stringify(record).length,
});

async function cleaned({ id, createdAt }: Run, records: RunRecord[]): Promise<RunRecord[]> {
  const nameOf = ({ key }: RunRecord) => `${id} ${createdAt} ${key}`;
  const clean: RunRecord[] = [];
  for (const record of records) {
    const known = scanned.get(nameOf(record)) ?? (await withoutCredentials(record));
    scanned.set(nameOf(record), known);
    clean.push(known);
  }
  return clean;
}

/** Files that a new run takes over from an earlier one, so that its agents can read them without the remote. */
export const inherit = (files: RecordFiles): RunRecord[] =>
  [...files].map(([path, bytes]) => ({
    key: `${path}@inherited`,
    path,
    text: Buffer.from(bytes).toString(),
    inherited: true,
  }));

/** The run's records as files, pushed or not. Empty for a dispatch. */
export async function recordFiles({ engine, run, repo }: Context): Promise<RecordFiles> {
  const owner = recordsOwner(run);
  if (!owner) return new Map();
  // A run of version 0.1 has its earlier records on its code branch.
  const files = await readRecords(repo, run.state.start.commit, owner);
  const stored = await cleaned(
    run,
    (await recordsOf(engine.store.db, run.id)).map(({ record }) => record),
  );
  for (const record of stored) if ('path' in record) files.set(record.path, Buffer.from(record.text));
  const entries = stored.filter((record) => 'result' in record);
  const { progressPath } = run.origin;
  const progress = addToProgress(files.get(progressPath), [...entries, ...stored.filter(isPart)]);
  return progress.length > 0 ? files.set(progressPath, progress) : files;
}

/** Writes the new records, and any file that the branch lacks. What people have changed there stays. */
export async function recordsBranchEdits(context: Context, carried: RunRecord[]): Promise<Edit[]> {
  const missing = [...(await recordFiles(context))].map(
    ([path, bytes]): Edit => ({ path, change: (current) => current ?? bytes }),
  );
  const own = carried.filter((record) => !('inherited' in record));
  return [...missing, ...editsFor(context.run, await cleaned(context.run, own))];
}
