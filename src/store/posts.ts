import { type Selectable, sql } from 'kysely';
import { now } from './clock.ts';
import type { Db, Tables } from './schema.ts';
import type { Tx } from './store.ts';
import type { About, Outcome } from './work.ts';

/** The `card` is a run's channel message; all others go into its thread. Every text here is plain and untrusted. */
export type Content =
  | { kind: 'card' }
  | { kind: 'checkpoint'; id: string }
  | (About & { kind: 'dispatch'; outcome?: Outcome })
  | { kind: 'finding'; id: string }
  | { kind: 'notice'; text: string; notify: boolean }
  | { kind: 'file'; name: string; title: string; text: string };

export type Post = {
  runId: string;
  key: string;
  channel: string;
  content: Content;
  version: number;
  urgent: boolean;
  /** Set when a send has begun. With no `ts`, the message may be in the channel already. */
  attemptedAt?: number;
  ts?: string;
};

type RunRef = { id: string; channel: string };

export const CARD_KEY = 'card';

/** Every turn of every agent is progress, and one look at the channel serves all those of this long. */
const PROGRESS_DELAY_MS = 200;

function toPost(row: Selectable<Tables['posts']>): Post {
  return {
    runId: row.run_id,
    key: row.key,
    channel: row.channel,
    content: JSON.parse(row.content),
    version: row.wanted,
    urgent: row.urgent > row.sent,
    attemptedAt: row.attempted_at ?? undefined,
    ts: row.ts ?? undefined,
  };
}

function insert(tx: Tx, run: RunRef, key: string, content: Content, delayMs?: number) {
  tx.enqueue('deliver', run.channel, delayMs);
  const values = { run_id: run.id, key, channel: run.channel, content: JSON.stringify(content) };
  return tx.db.insertInto('posts').values({ ...values, wanted: 1, sent: 0, urgent: 1, created_at: now() });
}

/** Posts it, unless this key has been posted. */
export async function postOnce(tx: Tx, run: RunRef, key: string, content: Content): Promise<void> {
  await insert(tx, run, key, content)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Posts it, or draws the message with this key again. */
export async function post(tx: Tx, run: RunRef, key: string, content: Content, pace: 'urgent' | 'progress') {
  const next = sql<number>`posts.wanted + 1`;
  const changes = { content: JSON.stringify(content), wanted: next, ...(pace === 'urgent' && { urgent: next }) };
  await insert(tx, run, key, content, pace === 'progress' ? PROGRESS_DELAY_MS : undefined)
    .onConflict((conflict) => conflict.columns(['run_id', 'key']).doUpdateSet(changes))
    .execute();
}

export function touchCard(tx: Tx, run: RunRef, pace: 'urgent' | 'progress'): Promise<void> {
  return post(tx, run, CARD_KEY, { kind: 'card' }, pace);
}

/** Oldest first. */
export async function unsentPosts(db: Db, channel: string): Promise<Post[]> {
  const query = db.selectFrom('posts').selectAll().where('channel', '=', channel).whereRef('wanted', '>', 'sent');
  return (await query.orderBy('created_at').execute()).map(toPost);
}

export async function getPost(db: Db, runId: string, key: string): Promise<Post | undefined> {
  const query = db.selectFrom('posts').selectAll().where('run_id', '=', runId).where('key', '=', key);
  const row = await query.executeTakeFirst();
  return row && toPost(row);
}

export async function postAt(db: Db, channel: string, ts: string): Promise<Post | undefined> {
  const query = db.selectFrom('posts').selectAll().where('channel', '=', channel).where('ts', '=', ts);
  const row = await query.executeTakeFirst();
  return row && toPost(row);
}

/** False when another process has sent the post, or begun to, since it was read. */
export async function beginAttempt(db: Db, { runId, key, attemptedAt }: Post): Promise<boolean> {
  const query = db.updateTable('posts').set({ attempted_at: now() }).where('run_id', '=', runId).where('key', '=', key);
  const same = query.where('ts', 'is', null).where('attempted_at', attemptedAt ? '=' : 'is', attemptedAt ?? null);
  return (await same.executeTakeFirst()).numUpdatedRows > 0n;
}

/** False when another message stands for the post already. */
export async function adoptMessage(db: Db, { runId, key }: Post, values: { ts: string; sent?: number }) {
  const query = db.updateTable('posts').set(values).where('run_id', '=', runId).where('key', '=', key);
  const free = query.where((row) => row('ts', 'is', null).or('ts', '=', values.ts));
  return (await free.executeTakeFirst()).numUpdatedRows > 0n;
}

export async function markPost(
  db: Db,
  { runId, key }: Post,
  values: { attempted_at?: number | null; ts?: string | null; sent?: number },
): Promise<void> {
  await db.updateTable('posts').set(values).where('run_id', '=', runId).where('key', '=', key).execute();
}

/** The channel's runs of the last hour whose card is not up yet. */
export async function countCardsToCome(db: Db, channel: string): Promise<number> {
  const { count } = await db
    .selectFrom('runs')
    .leftJoin('posts', (join) => join.onRef('posts.run_id', '=', 'runs.id').on('posts.key', '=', CARD_KEY))
    .select(db.fn.countAll().as('count'))
    .where('runs.channel', '=', channel)
    .where('runs.status', '=', 'live')
    .where('runs.created_at', '>', Date.now() - 3_600_000)
    .where('posts.ts', 'is', null)
    .executeTakeFirstOrThrow();
  return Number(count);
}
