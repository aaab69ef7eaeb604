import type { Checkpoint } from './checkpoints.ts';
import type { Content } from './posts.ts';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

/** Where a checkpoint stands in its thread, once it does. */
export async function checkpointTs(db: Db, runId: string, id: string): Promise<string | undefined> {
  const content = JSON.stringify({ kind: 'checkpoint', id } satisfies Content);
  const query = db.selectFrom('posts').select('ts').where('run_id', '=', runId).where('content', '=', content);
  return (await query.executeTakeFirst())?.ts ?? undefined;
}

/** Has a checkpoint and its files sent again, as new messages. Their keys end in its id, or in its own key. */
export async function postCheckpointAgain(tx: Tx, { runId, id, ask }: Checkpoint): Promise<void> {
  const posts = await tx.db.selectFrom('posts').select('key').where('run_id', '=', runId).execute();
  for (const { key } of posts.filter(({ key }) => key.endsWith(`:${id}`) || key.endsWith(`:${ask.key}`))) {
    await tx.db
      .updateTable('posts')
      .set((row) => ({ ts: null, attempted_at: null, wanted: row('wanted', '+', 1), urgent: row('wanted', '+', 1) }))
      .where('run_id', '=', runId)
      .where('key', '=', key)
      .where('content', 'not like', '{"kind":"notice"%')
      .execute();
  }
}
