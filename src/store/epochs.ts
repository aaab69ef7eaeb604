import { sql } from 'kysely';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

const POLL_MS = 200;

type Fenced = 'runs' | 'dispatches';

/** Ends a job whose row was cancelled, resumed or claimed by another. Nothing is wrong, and nothing is left to do. */
export class Superseded extends Error {}

/** Stops every job of a run, on any machine, and takes its agents out of the queue. */
export async function raiseEpochs(tx: Tx, runId: string): Promise<void> {
  await tx.db.updateTable('runs').set({ epoch: sql`epoch + 1` }).where('id', '=', runId).execute();
  await tx.db.updateTable('dispatches').set({ epoch: sql`epoch + 1` }).where('run_id', '=', runId).execute();
  await tx.db.deleteFrom('agent_queue').where('run_id', '=', runId).execute();
}

export type EpochWatch = <T>(
  row: { table: Fenced; id: string; epoch: number },
  stopping: AbortSignal,
  job: (signal: AbortSignal) => Promise<T>,
) => Promise<T | undefined>;

/** Runs jobs under a signal that aborts when their row's epoch moves. One query serves all the jobs of a table. */
export function watchEpochs(db: Db): EpochWatch {
  const watched = new Set<{ table: Fenced; id: string; epoch: number; controller: AbortController }>();
  let timer: NodeJS.Timeout | undefined;

  async function poll(table: Fenced) {
    const jobs = [...watched].filter((job) => job.table === table);
    if (jobs.length === 0) return;
    const ids = jobs.map((job) => job.id);
    const rows = await db.selectFrom(table).select(['id', 'epoch']).where('id', 'in', ids).execute();
    const epochs = new Map(rows.map((row) => [row.id, row.epoch]));
    for (const job of jobs) if (epochs.get(job.id) !== job.epoch) job.controller.abort(new Superseded());
  }

  return async (row, stopping, job) => {
    const entry = { ...row, controller: new AbortController() };
    const stop = () => entry.controller.abort(stopping.reason);
    stopping.throwIfAborted();
    stopping.addEventListener('abort', stop);
    watched.add(entry);
    // A failed poll is harmless: the next one follows, and every write checks the epoch itself.
    timer ??= setInterval(() => Promise.allSettled([poll('runs'), poll('dispatches')]), POLL_MS);
    try {
      return await job(entry.controller.signal);
    } catch (error) {
      if (error instanceof Superseded || entry.controller.signal.reason instanceof Superseded) return undefined;
      throw error;
    } finally {
      stopping.removeEventListener('abort', stop);
      watched.delete(entry);
      if (watched.size === 0) {
        clearInterval(timer);
        timer = undefined;
      }
    }
  };
}
