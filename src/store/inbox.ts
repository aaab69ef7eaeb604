import { now } from './clock.ts';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

type InboxItem = { key: string; lane: string; payload: { kind: string } };

/** Stores something that came in, once for each key. The items of one lane are processed in order. */
export async function addInboxItem(tx: Tx, { key, lane, payload }: InboxItem): Promise<void> {
  await tx.db
    .insertInto('inbox')
    .values({ key, lane, kind: payload.kind, payload: JSON.stringify(payload), received_at: now() })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  tx.enqueue('take', lane);
}

/** The payload's schema belongs to whoever stored it. */
export async function nextInboxItem(db: Db, lane: string): Promise<{ key: string; payload: unknown } | undefined> {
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

/** Call it in the transaction that acts on the item. False means that it was processed before. The key stays. */
export async function markProcessed(tx: Tx, key: string): Promise<boolean> {
  const { numUpdatedRows } = await tx.db
    .updateTable('inbox')
    .set({ payload: null })
    .where('key', '=', key)
    .where('payload', 'is not', null)
    .executeTakeFirst();
  return numUpdatedRows > 0n;
}
