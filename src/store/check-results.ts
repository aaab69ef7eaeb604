import type { Db } from './schema.ts';
import type { Tx } from './store.ts';
import type { CheckResult } from './work.ts';

/** A failure's whole log is kept only here. Everywhere else its excerpt is enough. */
export type LoggedResult = CheckResult & { log?: string };

export async function findCheckResult(db: Db, keys: string[]): Promise<LoggedResult | undefined> {
  const rows = await db.selectFrom('check_results').selectAll().where('key', 'in', keys).execute();
  const row = keys.map((key) => rows.find((candidate) => candidate.key === key)).find(Boolean);
  return row && JSON.parse(row.result);
}

export async function saveCheckResult(tx: Tx, runId: string, key: string, result: LoggedResult): Promise<void> {
  await tx.db
    .insertInto('check_results')
    .values({ key, run_id: runId, result: JSON.stringify(result) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function forgetCheckResults(tx: Tx, keys: string[]): Promise<void> {
  await tx.db.deleteFrom('check_results').where('key', 'in', keys).execute();
}
