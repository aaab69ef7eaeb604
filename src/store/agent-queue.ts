// The queue for agent slots. Channels take turns in it, and within a channel the first to come goes first.
import { sql } from 'kysely';
import { now } from './clock.ts';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

/**
 * Queues a dispatch one turn after its channel's last. A channel with none waiting gets the turn after the current.
 * It locks the queue, so let it be the last write of its transaction.
 */
export async function enqueueAgent(tx: Tx, { id, runId }: { id: string; runId: string }): Promise<void> {
  const { db } = tx;
  await dequeueAgent(db, id);
  await tx.lock('agent queue');
  const channel = db.selectFrom('runs').select('channel').where('id', '=', runId);
  const { current, last } = await db
    .selectNoFrom([
      db.selectFrom('agent_queue').select(db.fn.min<number>('turn').as('turn')).as('current'),
      db
        .selectFrom('agent_queue')
        .select(db.fn.max<number>('turn').as('turn'))
        .where('channel', '=', channel)
        .as('last'),
    ])
    .executeTakeFirstOrThrow();
  const turn = (last ?? current ?? 0) + 1;
  await db
    .insertInto('agent_queue')
    .values({ dispatch_id: id, run_id: runId, channel, turn, joined_at: now() })
    .execute();
  tx.enqueueInTurn('work', id, turn);
}

export async function dequeueAgent(db: Db, dispatchId: string): Promise<void> {
  await db.deleteFrom('agent_queue').where('dispatch_id', '=', dispatchId).execute();
}

/** For each waiting dispatch of a run, its position from 1. */
export async function queuePositions(db: Db, runId: string): Promise<Map<string, number>> {
  const position = sql<number>`(
    select count(*) from agent_queue as ahead
    where (ahead.turn, ahead.joined_at) <= (agent_queue.turn, agent_queue.joined_at))`;
  const query = db.selectFrom('agent_queue').select(['dispatch_id', position.as('position')]);
  const rows = await query.where('run_id', '=', runId).execute();
  return new Map(rows.map((row) => [row.dispatch_id, Number(row.position)]));
}
