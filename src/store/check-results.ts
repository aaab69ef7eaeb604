import { type LoggedResult, loggedResultSchema } from '../domain/check.ts';
import { parseJson } from '../domain/parse.ts';
import type { Db } from './schema.ts';
import type { Tx } from './store.ts';

export async function findCheckResult(db: Db, keys: string[]): Promise<LoggedResult | undefined> {
  const rows = await db.selectFrom('check_results').selectAll().where('key', 'in', keys).execute();
  const row = keys.map((key) => rows.find((candidate) => candidate.key === key)).find(Boolean);
  return row && parseJson(loggedResultSchema, row.result, 'check result');
}

export async function saveCheckResult(tx: Tx, runId: string, key: string, result: LoggedResult): Promise<void> {
  await tx.db
    .insertInto('check_results')
    .values({ key, run_id: runId, result: JSON.stringify(result) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function deleteCheckResults(tx: Tx, keys: string[]): Promise<void> {
  await tx.db.deleteFrom('check_results').where('key', 'in', keys).execute();
}
