import { CARD_KEY } from './posts.ts';
import type { Db } from './schema.ts';

/** The channel's runs of the last hour whose card is not up yet. */
export async function countCardsToCome(db: Db, channel: string): Promise<number> {
  const { count } = await db
    .selectFrom('runs')
    .leftJoin('posts', (join) => join.onRef('posts.run_id', '=', 'runs.id').on('posts.key', '=', CARD_KEY))
    .select(db.fn.countAll().as('count'))
    .where('runs.channel', '=', channel)
    .where('runs.status', '=', 'live')
    .where('runs.created_at', '>', Date.now() - 3_600_000)
    .where('posts.ts', 'is', null)
    .executeTakeFirstOrThrow();
  return Number(count);
}
