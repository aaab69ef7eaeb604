import pRetry from 'p-retry';
import { checkpointsOf, releaseKey } from '../../store/checkpoints.ts';
import { markPushed, recordsOf } from '../../store/records.ts';
import { getRun, type Run, wake } from '../../store/runs.ts';
import type { Db } from '../../store/schema.ts';
import { exclusive } from '../../workspace/exclusive.ts';
import { GitError } from '../../workspace/git/errors.ts';
import { raise, redraw } from '../checkpoints/checkpoints.ts';
import type { Engine } from '../engine.ts';
import { hashOf } from '../hash.ts';
import { askAbout } from '../job.ts';
import { withRepository } from '../repository/run-folder.ts';
import { withoutCredentials } from './credentials.ts';
import { editsFor, isPart } from './records.ts';

/** The key of the Retry card for records. It belongs to this job, not to the run's own passes. */
export const RECORDS_TROUBLE = 'trouble:records';

/** The branch moved between our fetch and our push. */
export class Moved extends GitError {
  constructor(branch: string) {
    super('refused', `${branch} kept moving while the bot tried to push. Retry when it is quieter.`);
  }
}

/** Builds and pushes, again while the branch moves or the remote is briefly away. Our own pushes take turns. */
export function pushing<T>({ origin }: Run, signal: AbortSignal, attempt: () => Promise<T>): Promise<T> {
  const options = {
    retries: 8,
    minTimeout: 50,
    maxTimeout: 2000,
    randomize: true,
    signal,
    shouldRetry: ({ error, attemptNumber }: { error: Error; attemptNumber: number }) =>
      error instanceof Moved || (error instanceof GitError && error.code === 'unreachable' && attemptNumber < 4),
  };
  return exclusive(`push ${origin.repository} ${origin.branch}`, () => pRetry(attempt, options));
}

/** What a push should carry: all that is new, and every part, since its entry may only now be going out. */
export async function outstanding(engine: Engine, runId: string) {
  const all = await recordsOf(engine.store.db, runId);
  return {
    fresh: all.filter(({ pushed }) => !pushed).map(({ record }) => record),
    carried: all.filter(({ pushed, record }) => !pushed || isPart(record)).map(({ record }) => record),
  };
}

export function recordMessage(run: Run, hasCode: boolean): string {
  // On top of code, a skipped run would leave a pull request's required checks pending.
  return `Record the progress of ${run.id}${hasCode ? '' : ' [skip ci]'}`;
}

/** False when newer records have come in, whose own job takes over. */
function pushRecords(engine: Engine, run: Run, signal: AbortSignal): Promise<boolean> {
  const { branch } = run.origin;
  return withRepository(engine, run, (repo, drop) => {
    if (run.status !== 'live') drop();
    return pushing(run, signal, async () => {
      const { fresh, carried } = await outstanding(engine, run.id);
      if (fresh.length === 0) return true;
      const records = editsFor(run, await withoutCredentials(carried));
      const push = await repo.compose({
        branch,
        start: run.state.start,
        records,
        recordMessage: (code) => recordMessage(run, code),
      });
      // On a branch with code each push starts CI and may dismiss approvals, so these wait for code or the run's end.
      if (push.kind === 'ready' && push.hasCode && run.status === 'live') return true;
      // The tip may hold newer records from another machine, which these would overwrite.
      if (hashOf((await outstanding(engine, run.id)).fresh) !== hashOf(fresh)) return false;
      if (push.kind === 'ready' && (await repo.push(push.commit, branch)) === 'moved') throw new Moved(branch);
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
