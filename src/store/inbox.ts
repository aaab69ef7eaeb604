import { now } from './clock.ts';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

/** Stores something that came in, once for each key. The items of one lane are taken in order. */
export async function receive(tx: Tx, item: { key: string; lane: string; payload: unknown }): Promise<void> {
  await tx.db
    .insertInto('inbox')
    .values({ key: item.key, lane: item.lane, payload: JSON.stringify(item.payload), received_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  tx.enqueue('take', item.lane);
}

export async function nextInLane<T>(db: Db, lane: string): Promise<{ key: string; payload: T } | undefined> {
  const row = await db
    .selectFrom('inbox')
    .select(['key', 'payload'])
    .where('lane', '=', lane)
    .where('payload', 'is not', null)
    .orderBy('received_at')
    .limit(1)
    .executeTakeFirst();
  return row?.payload ? { key: row.key, payload: JSON.parse(row.payload) } : undefined;
}

/** Call it in the transaction that acts on the item. False means that it was taken before. The key stays. */
export async function markTaken(tx: Tx, key: string): Promise<boolean> {
  const { numUpdatedRows } = await tx.db
    .updateTable('inbox')
    .set({ payload: null })
    .where('key', '=', key)
    .where('payload', 'is not', null)
    .executeTakeFirst();
  return numUpdatedRows > 0n;
}
