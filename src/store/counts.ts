import type { Db } from './schema.ts';

export async function hasRuns(db: Db): Promise<boolean> {
  return (await db.selectFrom('runs').select('id').limit(1).executeTakeFirst()) !== undefined;
}

function countable(db: Db) {
  const rows = db.fn.countAll().as('count');
  const liveRuns = db.selectFrom('runs').select(rows).where('runs.status', '=', 'live');
  return {
    liveRuns,
    workingDispatches: liveRuns
      .innerJoin('dispatches', 'dispatches.run_id', 'runs.id')
      .where('dispatches.status', '=', 'working'),
    queuedDispatches: db.selectFrom('agent_queue').select(rows),
    openCheckpoints: db.selectFrom('checkpoints').select(rows).where('status', '=', 'open'),
    unprocessedItems: db.selectFrom('inbox').select(rows).where('payload', 'is not', null),
    unsentPosts: db.selectFrom('posts').select(rows).whereRef('wanted', '>', 'sent'),
  };
}

export async function countOf(db: Db, what: keyof ReturnType<typeof countable>): Promise<number> {
  return Number((await countable(db)[what].executeTakeFirstOrThrow()).count);
}
