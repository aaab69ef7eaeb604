import { sql } from 'kysely';
import type { Db } from './schema.ts';

const KEY = 'reminder:';

/** Checkpoints that have held up a live run since before that time, and whose reminder has no post yet. */
export function unreminded(db: Db, before: number, limit: number) {
  const key = sql<string>`${sql.lit(KEY)} || checkpoints.id`;
  return db
    .selectFrom('checkpoints')
    .innerJoin('runs', 'runs.id', 'checkpoints.run_id')
    .leftJoin('posts', (join) => join.onRef('posts.run_id', '=', 'runs.id').on('posts.key', '=', key))
    .select(['runs.id', 'runs.channel', key.as('key')])
    .where('checkpoints.status', '=', 'open')
    .where('checkpoints.created_at', '<', before)
    .where('checkpoints.ask', 'not like', '%"reply":"record"%')
    .where('runs.status', '=', 'live')
    .where('posts.key', 'is', null)
    .orderBy('checkpoints.created_at')
    .limit(limit)
    .execute();
}
