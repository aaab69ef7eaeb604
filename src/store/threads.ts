// The threads that are read again after a gap, as a reply in them may have been missed.
import { sql } from 'kysely';
import { postKey } from '../domain/post.ts';
import { KEEP_MS } from './expiry.ts';
import type { Db } from './schema.ts';

/**
 * The threads in which a question is open, with the time of the oldest one, unless their run ended long ago. The most
 * recently asked come first.
 */
export function threadsWithQuestions(db: Db) {
  return (
    db
      .selectFrom('checkpoints')
      .innerJoin('posts', (join) =>
        join.onRef('posts.run_id', '=', 'checkpoints.run_id').on('posts.key', '=', postKey.card),
      )
      .innerJoin('runs', 'runs.id', 'checkpoints.run_id')
      .where(({ or, eb }) => or([eb('runs.status', '=', 'live'), eb('runs.updated_at', '>', Date.now() - KEEP_MS)]))
      .select(['runs.id as run', 'posts.channel', 'posts.ts', db.fn.min<number>('checkpoints.created_at').as('since')])
      .where('checkpoints.status', '=', 'open')
      // A literal, so that the partial index is used.
      .where('checkpoints.kind', '=', sql.lit('question' as const))
      .where('posts.ts', 'is not', null)
      .$narrowType<{ ts: string }>()
      .groupBy(['runs.id', 'posts.channel', 'posts.ts'])
      .orderBy('since', 'desc')
      .execute()
  );
}

/** The threads of live runs that have an agent under way, with the time at which the first of those started. */
export function threadsWithAgents(db: Db) {
  return db
    .selectFrom('dispatches')
    .innerJoin('runs', 'runs.id', 'dispatches.run_id')
    .innerJoin('posts', (join) => join.onRef('posts.run_id', '=', 'runs.id').on('posts.key', '=', postKey.card))
    .select(['runs.id as run', 'posts.channel', 'posts.ts', db.fn.min<number>('dispatches.created_at').as('since')])
    .where('dispatches.status', 'in', ['working', 'waiting'])
    .where('runs.status', '=', 'live')
    .where('posts.ts', 'is not', null)
    .$narrowType<{ ts: string }>()
    .groupBy(['runs.id', 'posts.channel', 'posts.ts'])
    .execute();
}

/** The threads of runs that wait at any card or have lately stopped, from when they did. The most recent come first. */
export function idleThreads(db: Db) {
  return db
    .selectFrom('runs')
    .innerJoin('posts', (join) => join.onRef('posts.run_id', '=', 'runs.id').on('posts.key', '=', postKey.card))
    .leftJoin('checkpoints', (join) =>
      join.onRef('checkpoints.run_id', '=', 'runs.id').on('checkpoints.status', '=', 'open'),
    )
    .select(['runs.id as run', 'posts.channel', 'posts.ts'])
    .select(sql<number>`coalesce(min(checkpoints.created_at), runs.updated_at)`.as('since'))
    .where(({ or, and, eb }) =>
      or([
        and([eb('runs.status', '=', 'live'), eb('checkpoints.id', 'is not', null)]),
        and([
          eb('runs.status', 'in', ['cancelled', 'rejected', 'failed']),
          eb('runs.updated_at', '>', Date.now() - KEEP_MS),
        ]),
      ]),
    )
    .where('posts.ts', 'is not', null)
    .$narrowType<{ ts: string }>()
    .groupBy(['runs.id', 'runs.updated_at', 'posts.channel', 'posts.ts'])
    .orderBy('since', 'desc')
    .execute();
}
