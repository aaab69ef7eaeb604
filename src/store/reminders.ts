import { sql } from 'kysely';
import { postKey } from '../domain/post.ts';
import type { Db } from './schema.ts';

/** Checkpoints that have blocked a live run since before that time, and whose reminder has no post yet. */
export function dueReminders(db: Db, before: number, limit: number) {
  const key = sql<string>`${sql.lit(postKey.reminder(''))} || checkpoints.id`;
  return db
    .selectFrom('checkpoints')
    .innerJoin('runs', 'runs.id', 'checkpoints.run_id')
    .leftJoin('posts', (join) => join.onRef('posts.run_id', '=', 'runs.id').on('posts.key', '=', key))
    .select(['runs.id', 'runs.channel', key.as('key')])
    .where('checkpoints.status', '=', 'open')
    .where('checkpoints.created_at', '<', before)
    .where('checkpoints.blocking', '=', 1)
    .where('runs.status', '=', 'live')
    .where('posts.key', 'is', null)
    .orderBy('checkpoints.created_at')
    .limit(limit)
    .execute();
}
