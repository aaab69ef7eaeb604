import pRetry from 'p-retry';
import { checkpointsOf, releaseKey } from '../../store/checkpoints.ts';
import { markPushed, type RunRecord, recordsOf } from '../../store/records.ts';
import { getRun, type Run, wake } from '../../store/runs.ts';
import type { Db } from '../../store/schema.ts';
import { exclusive } from '../../workspace/fs/exclusive.ts';
import { GitError } from '../../workspace/git/errors.ts';
import type { Repository } from '../../workspace/repository.ts';
import { raise, redraw } from '../checkpoints/checkpoints.ts';
import type { Engine } from '../engine.ts';
import { hashOf } from '../hash.ts';
import { askAbout } from '../job.ts';
import { withCurrentBase } from '../repository/base-branch.ts';
import { withRepository } from '../repository/run-folder.ts';
import { withoutCredentials } from './credentials.ts';
import { editsFor, isPart } from './records.ts';
import { recordsBranch, recordsBranchEdits, recordsOwner } from './run-records.ts';

/** The key of the Retry card for records. It belongs to this job, not to the run's own passes. */
export const RECORDS_TROUBLE = 'trouble:records';

const BUSY_BRANCH_MS = 5000;

/** The branch moved between our fetch and our push. */
export class Moved extends GitError {
  constructor(branch: string) {
    super('refused', `${branch} kept moving while the bot tried to push. Retry when it is quieter.`);
  }
}

/** Builds and pushes, again while the branch moves or the remote is briefly away. Our own pushes take turns. */
export function pushing<T>(
  { origin }: Run,
  branch: string,
  signal: AbortSignal,
  attempt: () => Promise<T>,
): Promise<T> {
  const options = {
    retries: 8,
    minTimeout: 50,
    maxTimeout: 2000,
    randomize: true,
    signal,
    shouldRetry: ({ error, attemptNumber }: { error: Error; attemptNumber: number }) =>
      error instanceof Moved || (error instanceof GitError && error.code === 'unreachable' && attemptNumber < 4),
  };
  return exclusive(`push ${origin.repository} ${branch}`, () => pRetry(attempt, options));
}

/** What a push should carry: all that is new, and every part, since its entry may only now be going out. */
export async function outstanding(engine: Engine, runId: string) {
  const all = await recordsOf(engine.store.db, runId);
  return {
    fresh: all.filter(({ pushed }) => !pushed).map(({ record }) => record),
    carried: all.filter(({ pushed, record }) => !pushed || isPart(record)).map(({ record }) => record),
  };
}

export const recordMessage = (run: Run) => `Record the progress of ${run.id}`;

/** The commit to push, if anything changes. `later`: the records wait for the next code, or for the end. */
async function composeRecords(engine: Engine, run: Run, repo: Repository, carried: RunRecord[]) {
  const branch = recordsBranch(run);
  if (recordsOwner(run)) {
    const records = await recordsBranchEdits({ engine, run, repo }, carried);
    // This branch is never merged, so the mark cannot reach a squash message and skip the base's CI.
    return { commit: await repo.composeOrphan(branch, { records, message: `${recordMessage(run)} [skip ci]` }) };
  }
  const records = editsFor(run, await withoutCredentials(carried));
  const push = await repo.compose({ branch, start: run.state.start, records, recordMessage: recordMessage(run) });
  if (push.kind !== 'ready') return {};
  // On a branch with code each push starts CI and may dismiss approvals.
  return { commit: push.commit, later: push.hasCode && run.status === 'live' };
}

/** False when newer records have come in, whose own job takes over. */
async function pushRecords(engine: Engine, stored: Run, signal: AbortSignal): Promise<boolean> {
  // Records that go straight to the base must not bring back its old name.
  const run = recordsBranch(stored) === stored.origin.baseBranch ? await withCurrentBase(engine, stored) : stored;
  const branch = recordsBranch(run);
  return withRepository(engine, run, (repo, drop) => {
    if (run.status !== 'live') drop();
    return pushing(run, branch, signal, async () => {
      const { fresh, carried } = await outstanding(engine, run.id);
      if (fresh.length === 0) return true;
      const { commit, later } = await composeRecords(engine, run, repo, carried);
      if (later) return true;
      // The tip may hold newer records from another machine, which these would overwrite.
      if (hashOf((await outstanding(engine, run.id)).fresh) !== hashOf(fresh)) return false;
      if (commit && (await repo.push(commit, branch)) === 'moved') throw new Moved(branch);
      await markPushed(engine.store.db, run.id, fresh);
      return true;
    });
  });
}

/** Pushes a run's records, and never its code. Its Retry card goes once they are out, also if they went with code. */
export async function publishRecords(engine: Engine, runId: string, signal: AbortSignal): Promise<void> {
  const { store } = engine;
  const run = await getRun(store.db, runId);
  if (!run) return;
  const { fresh } = await outstanding(engine, runId);
  let failure: unknown;
  try {
    if (fresh.length > 0 && !(await pushRecords(engine, run, signal))) return;
  } catch (error) {
    signal.throwIfAborted();
    // Every machine pushes to the records branch, so losing that race is nothing for people to look into.
    if (error instanceof Moved && recordsOwner(run)) {
      return store.transaction(async (tx) => tx.enqueue('publish', runId, BUSY_BRANCH_MS));
    }
    failure = error;
  }

  const shown = async (db: Db) =>
    (await checkpointsOf(db, runId)).find(({ ask, current }) => current && ask.key === RECORDS_TROUBLE);
  const known = await shown(store.db);
  if (failure ? known?.status === 'open' : !known) return;
  await store.transaction(async (tx) => {
    await wake(tx, runId);
    // Under the run's lock, so that two machines never leave two cards.
    const earlier = await shown(tx.db);
    if (earlier) {
      await releaseKey(tx, earlier.id);
      await redraw(tx, run, earlier.id);
    }
    if (failure) await raise(tx, run, { ...askAbout(engine, run, failure), key: RECORDS_TROUBLE });
  });
}
