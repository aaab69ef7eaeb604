import { type Selectable, sql } from 'kysely';
import type { Budget } from '../plan/spec.ts';
import type { Ask } from './checkpoints.ts';
import { now } from './clock.ts';
import { joinLine, leaveLine } from './line.ts';
import type { Db, Tables } from './schema.ts';
import type { Tx } from './store.ts';
import type { Note, Outcome, Proposal } from './work.ts';

export type Assignment = Proposal & {
  /** The code that the agent's work is measured against, and its first tree, with records and conflict markers. */
  base: string;
  from: string;
  /** Run when the agent claims `complete`. */
  checks: string[];
  conflicts: string[];
  notes: Note[];
  /** For the reviewer that stands in for a person: the key of the checkpoint that it decides. */
  reviews?: string;
};

export type DispatchState =
  { at: 'working' } | { at: 'held'; ask: Ask; since?: number } | { at: 'returned'; outcome: Outcome };

/** Written with every journal entry. */
export type Meter = {
  entries: number;
  /** The journal entry that opened the current conversation. */
  opened: number;
  snapshot: string;
  /** What is allowed in all, with every grant. */
  budget: Budget;
  toolCalls: number;
  wallMs: number;
  tokens: number;
  returns: number;
  /** Since the last return. */
  since: number;
  repairs: number;
  checkRounds: number;
  warned: boolean;
  /** The number of the last remark that the current conversation holds. */
  heard?: number;
  /** Files that the agent wrote or named, and that git ignores. */
  ignored?: string[];
  /** A call that has run, and whose effect waits for a person. The id is empty for a background process. */
  pending?: { id: string; content: string; isError: boolean; deniedHosts: string[]; commit: string };
  /** Absent until the dispatch has a slot. */
  activity?: { text: string; since: number };
};

export type Dispatch = {
  id: string;
  runId: string;
  epoch: number;
  usd: number;
  assignment: Assignment;
  state: DispatchState;
  meter: Meter;
};

function toDispatch(row: Selectable<Tables['dispatches']>): Dispatch {
  return {
    id: row.id,
    runId: row.run_id,
    epoch: row.epoch,
    usd: row.usd,
    assignment: JSON.parse(row.assignment),
    state: JSON.parse(row.state),
    meter: JSON.parse(row.meter),
  };
}

function changing({ state, meter, usd }: Dispatch) {
  return { step: state.at, state: JSON.stringify(state), meter: JSON.stringify(meter), usd };
}

export async function insertDispatch(tx: Tx, dispatch: Dispatch): Promise<void> {
  const { id, runId, epoch, assignment } = dispatch;
  await tx.db
    .insertInto('dispatches')
    .values({
      id,
      run_id: runId,
      epoch,
      assignment: JSON.stringify(assignment),
      created_at: now(),
      ...changing(dispatch),
    })
    .execute();
  await joinLine(tx, dispatch);
  tx.log(runId, 'An agent was dispatched', { dispatch: id, agent: assignment.agent });
}

/** Oldest first. */
export async function dispatchesOf(db: Db, runId: string): Promise<Dispatch[]> {
  const rows = await db
    .selectFrom('dispatches')
    .selectAll()
    .where('run_id', '=', runId)
    .orderBy('created_at')
    .execute();
  return rows.map(toDispatch);
}

/** Raises the epoch of a dispatch that has work to do, which shuts out whoever held it before. */
export async function claimDispatch(db: Db, id: string): Promise<Dispatch | undefined> {
  const query = db.updateTable('dispatches').set({ epoch: sql`epoch + 1` });
  const row = await query.where('id', '=', id).where('step', '=', 'working').returningAll().executeTakeFirst();
  if (!row) return undefined;
  await leaveLine(db, id);
  return toDispatch(row);
}

/** False, with nothing written, when the epoch has moved on. */
export async function saveDispatch(tx: Tx, dispatch: Dispatch): Promise<boolean> {
  const query = tx.db.updateTable('dispatches').set(changing(dispatch));
  const result = await query.where('id', '=', dispatch.id).where('epoch', '=', dispatch.epoch).executeTakeFirst();
  return result.numUpdatedRows > 0n;
}

export async function appendJournal(tx: Tx, dispatchId: string, firstSeq: number, entries: unknown[]): Promise<void> {
  if (entries.length === 0) return;
  const rows = entries.map((entry, i) => ({
    dispatch_id: dispatchId,
    seq: firstSeq + i,
    entry: JSON.stringify(entry),
  }));
  await tx.db.insertInto('journal').values(rows).execute();
}

export async function readJournal<Entry>(db: Db, dispatchId: string, fromSeq: number): Promise<Entry[]> {
  const query = db.selectFrom('journal').select('entry').where('dispatch_id', '=', dispatchId);
  return (await query.where('seq', '>=', fromSeq).orderBy('seq').execute()).map((row) => JSON.parse(row.entry));
}
