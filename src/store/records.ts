import { parseJson } from '../domain/parse.ts';
import { type RunRecord, runRecordSchema } from '../domain/record.ts';
import { now } from './clock.ts';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

/** Stores each key once, and has the new ones pushed. */
export async function addRecords(tx: Tx, runId: string, records: RunRecord[]): Promise<void> {
  // Of two records for a file the later wins, so their order must not depend on whose clock is ahead.
  const newest = tx.db.selectFrom('records').select(tx.db.fn.max<number | null>('created_at').as('at'));
  let at = (await newest.where('run_id', '=', runId).executeTakeFirstOrThrow()).at ?? 0;
  for (const record of records) {
    at = Math.max(now(), at + 1);
    await tx.db
      .insertInto('records')
      .values({ run_id: runId, key: record.key, body: JSON.stringify(record), pushed: 0, created_at: at })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
  tx.enqueue('publish', runId);
}

/** Oldest first. */
export async function recordsOf(db: Db, runId: string): Promise<{ record: RunRecord; pushed: boolean }[]> {
  const query = db.selectFrom('records').select(['body', 'pushed']).where('run_id', '=', runId);
  const rows = await query.orderBy('created_at').execute();
  return rows.map((row) => ({
    record: parseJson(runRecordSchema, row.body, `record of ${runId}`),
    pushed: row.pushed > 0,
  }));
}

export async function markPushed(db: Db, runId: string, records: RunRecord[]): Promise<void> {
  if (records.length === 0) return;
  const keys = records.map((record) => record.key);
  await db.updateTable('records').set({ pushed: 1 }).where('run_id', '=', runId).where('key', 'in', keys).execute();
}

export async function recordKeys(db: Db, runId: string): Promise<Set<string>> {
  const rows = await db.selectFrom('records').select('key').where('run_id', '=', runId).execute();
  return new Set(rows.map((row) => row.key));
}
