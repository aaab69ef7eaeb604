import type { Content } from './posts.ts';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

function postOf(runId: string, id: string) {
  return { run_id: runId, content: JSON.stringify({ kind: 'checkpoint', id } satisfies Content) };
}

/** Where a checkpoint stands in its thread, once it does. */
export async function checkpointTs(db: Db, runId: string, id: string): Promise<string | undefined> {
  const query = db.selectFrom('posts').select('ts');
  return (await query.where((row) => row.and(postOf(runId, id))).executeTakeFirst())?.ts ?? undefined;
}

/** Has a checkpoint that was posted sent again, as a new message. */
export async function postCheckpointAgain(tx: Tx, runId: string, id: string): Promise<void> {
  await tx.db
    .updateTable('posts')
    .set((row) => ({ ts: null, attempted_at: null, wanted: row('wanted', '+', 1), urgent: row('wanted', '+', 1) }))
    .where((row) => row.and(postOf(runId, id)))
    .execute();
}
