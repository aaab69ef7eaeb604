import { sql } from 'kysely';
import type { Db } from './schema.ts';
import type { Store, Tx } from './store.ts';

/** A run's private commits, as incremental git packs. Counting on the run's row keeps ids in the order of commit. */
export function packsOf(store: Store, runId: string) {
  return {
    save: (pack: Uint8Array) => store.transaction((tx) => savePack(tx, runId, pack)),
    after: (id: number) =>
      store.db
        .selectFrom('packs')
        .select(['seq as id', 'pack'])
        .where('run_id', '=', runId)
        .where('seq', '>', id)
        .orderBy('seq')
        .execute(),
  };
}

export async function savePack(tx: Tx, runId: string, pack: Uint8Array): Promise<number> {
  const { pack_count: seq } = await tx.db
    .updateTable('runs')
    .set({ pack_count: sql`pack_count + 1` })
    .where('id', '=', runId)
    .returning('pack_count')
    .executeTakeFirstOrThrow();
  await tx.db
    .insertInto('packs')
    .values({ run_id: runId, seq, pack: Buffer.from(pack) })
    .execute();
  return seq;
}

/** Deletes a run's unpushed code, its transcripts and what people gave its agents. */
export async function deleteWork(db: Db, runId: string): Promise<void> {
  const dispatches = db.selectFrom('dispatches').select('id').where('run_id', '=', runId);
  await db.deleteFrom('journal').where('dispatch_id', 'in', dispatches).execute();
  for (const table of ['packs', 'remarks', 'attachments'] as const) {
    await db.deleteFrom(table).where('run_id', '=', runId).execute();
  }
}
