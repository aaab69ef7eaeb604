// Approved pushes, the pull requests that are watched for them, and what was found there.
import type { Selectable } from 'kysely';
import { parseJson, parseStored } from '../domain/parse.ts';
import { type Finding, type FindingDetails, findingDetailsSchema, type Push, pushSchema } from '../domain/push.ts';
import { now } from './clock.ts';
import type { Db, Tables } from './schema.ts';
import type { Tx } from './store.ts';

/** A job's key: a repository with a branch, or with a pull request's number. Neither can hold a space. */
export const repositoryKey = (repository: string, name: string | number) => `${repository} ${name}`;

function toPush(row: Selectable<Tables['pushes']>): Push {
  const { run_id: runId, commit_id: commit, created_at: createdAt } = row;
  const push = { runId, commit, createdAt, summary: JSON.parse(row.summary), link: JSON.parse(row.link) };
  return parseStored(pushSchema, push, `push of ${runId}`);
}

/** With `waitsOn`, the key of its branch, it waits to get into a pull request. */
export async function addPush(tx: Tx, push: Omit<Push, 'createdAt'>, waitsOn: string | undefined): Promise<void> {
  const values = { run_id: push.runId, commit_id: push.commit, waits_on: waitsOn ?? null, created_at: now() };
  await tx.db
    .insertInto('pushes')
    .values({ ...values, summary: JSON.stringify(push.summary), link: JSON.stringify(push.link) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  if (waitsOn) tx.enqueue('pull', waitsOn);
}

/** Oldest first. */
export async function pushesBy(db: Db, column: 'run_id' | 'waits_on' | 'pull', key: string): Promise<Push[]> {
  return (await db.selectFrom('pushes').selectAll().where(column, '=', key).orderBy('created_at').execute()).map(
    toPush,
  );
}

export async function savePush(tx: Tx, push: Push, columns: { waits_on?: null; pull?: string } = {}): Promise<void> {
  const query = tx.db.updateTable('pushes').set({ ...columns, link: JSON.stringify(push.link) });
  await query.where('run_id', '=', push.runId).where('commit_id', '=', push.commit).execute();
}

/** Starts polling, or resets its expiry. */
export async function startWatch(tx: Tx, pull: string, delayMs: number): Promise<void> {
  const values = { pushed_at: now(), due_at: Date.now() + delayMs };
  await tx.db
    .insertInto('watches')
    .values({ pull, ...values })
    .onConflict((conflict) => conflict.column('pull').doUpdateSet(values))
    .execute();
  tx.enqueue('watch', pull, delayMs);
}

export type Watch = Tables['watches'];

export const getWatch = (db: Db, pull: string): Promise<Watch | undefined> =>
  db.selectFrom('watches').selectAll().where('pull', '=', pull).executeTakeFirst();

/** With no delay, the watch ends. False, with nothing changed, when a push has renewed it since it was read. */
export async function rescheduleWatch(
  tx: Tx,
  { pull, pushed_at }: Watch,
  delayMs: number | undefined,
): Promise<boolean> {
  const same = tx.db.updateTable('watches').where('pull', '=', pull).where('pushed_at', '=', pushed_at);
  if ((await same.set({ due_at: Date.now() + (delayMs ?? 0) }).executeTakeFirst()).numUpdatedRows === 0n) return false;
  if (delayMs === undefined) await tx.db.deleteFrom('watches').where('pull', '=', pull).execute();
  else tx.enqueue('watch', pull, delayMs);
  return true;
}

function toFinding({ id, run_id, open_on, fix_run, found }: Selectable<Tables['findings']>): Finding {
  const details = parseJson(findingDetailsSchema, found, `finding ${id}`);
  return { ...details, id, runId: run_id, open: open_on !== null, fixRun: fix_run ?? undefined };
}

export async function addFinding(
  tx: Tx,
  pull: string,
  at: { id: string; runId: string },
  found: FindingDetails,
): Promise<void> {
  await tx.db
    .insertInto('findings')
    .values({ id: at.id, run_id: at.runId, open_on: pull, found: JSON.stringify(found) })
    .onConflict((conflict) => conflict.column('id').doUpdateSet({ open_on: pull }))
    .execute();
}

export async function getFinding(db: Db, id: string): Promise<Finding | undefined> {
  const row = await db.selectFrom('findings').selectAll().where('id', '=', id).executeTakeFirst();
  return row && toFinding(row);
}

export async function openFindings(db: Db, pull: string): Promise<Finding[]> {
  return (await db.selectFrom('findings').selectAll().where('open_on', '=', pull).execute()).map(toFinding);
}

export async function resolveFinding(tx: Tx, id: string): Promise<void> {
  await tx.db.updateTable('findings').set({ open_on: null }).where('id', '=', id).execute();
}

/** False when another fix has begun since the finding was read. */
export async function claimFinding(tx: Tx, { id, fixRun }: Finding, run: string): Promise<boolean> {
  const query = tx.db.updateTable('findings').set({ fix_run: run }).where('id', '=', id);
  return (await query.where('fix_run', fixRun ? '=' : 'is', fixRun ?? null).executeTakeFirst()).numUpdatedRows > 0n;
}
