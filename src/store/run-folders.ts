// What decides whether a run keeps its folder.
import type { Db } from './schema.ts';

/** Those of these runs that exist, and when each last changed. `begun`: an agent has been dispatched. */
export async function lastUpdates(db: Db, ids: string[]) {
  const rows = await db
    .selectFrom('runs')
    .select(({ selectFrom }) => [
      'id',
      'status',
      'updated_at',
      selectFrom('dispatches').select('dispatches.id').whereRef('run_id', '=', 'runs.id').limit(1).as('dispatch'),
    ])
    .where('id', 'in', ids)
    .execute();
  return rows.map(({ id, status, updated_at: at, dispatch }) => ({ id, status, at, begun: dispatch !== null }));
}

/** How many runs older than `before` have come to their first card since `from`. It stops counting at `limit`. */
export async function countFirstCards(db: Db, from: number, before: number, limit: number): Promise<number> {
  const rows = await db
    .selectFrom('runs')
    .select('id')
    .where('status', '=', 'live')
    .where('updated_at', '>', from)
    .where('created_at', '<', before)
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom('dispatches').select('run_id').whereRef('run_id', '=', 'runs.id'))),
    )
    .limit(limit)
    .execute();
  return rows.length;
}
