import { CARD_KEY } from './posts.ts';
import type { Db } from './schema.ts';

/** The threads of live runs that have an agent under way, with the time at which the first of those started. */
export function threadsWithAgents(db: Db) {
  return db
    .selectFrom('dispatches')
    .innerJoin('runs', 'runs.id', 'dispatches.run_id')
    .innerJoin('posts', (join) => join.onRef('posts.run_id', '=', 'runs.id').on('posts.key', '=', CARD_KEY))
    .select(['runs.id as run', 'posts.channel', 'posts.ts', db.fn.min<number>('dispatches.created_at').as('since')])
    .where('dispatches.step', 'in', ['working', 'held'])
    .where('runs.status', '=', 'live')
    .where('posts.ts', 'is not', null)
    .$narrowType<{ ts: string }>()
    .groupBy(['runs.id', 'posts.channel', 'posts.ts'])
    .execute();
}
