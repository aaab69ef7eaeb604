import { sql } from 'kysely';
import { KEEP_MS } from './expiry.ts';
import { CARD_KEY } from './posts.ts';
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
        join.onRef('posts.run_id', '=', 'checkpoints.run_id').on('posts.key', '=', CARD_KEY),
      )
      .innerJoin('runs', 'runs.id', 'checkpoints.run_id')
      .where(({ or, eb }) => or([eb('runs.status', '=', 'live'), eb('runs.updated_at', '>', Date.now() - KEEP_MS)]))
      .select(['runs.id as run', 'posts.channel', 'posts.ts', db.fn.min<number>('checkpoints.created_at').as('since')])
      .where('checkpoints.status', '=', 'open')
      // Inside a JSON string these quotes would be escaped, so no text can match. An index has the same literal.
      .where('checkpoints.ask', 'like', sql.lit('%"kind":"question"%'))
      .where('posts.ts', 'is not', null)
      .$narrowType<{ ts: string }>()
      .groupBy(['runs.id', 'posts.channel', 'posts.ts'])
      .orderBy('since', 'desc')
      .execute()
  );
}
