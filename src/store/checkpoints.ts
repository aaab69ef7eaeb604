import { randomBytes } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import type { Limits } from '../pipeline/limits.ts';
import type { PhaseSpec } from '../plan/spec.ts';
import { now } from './clock.ts';
import type { Db, Tables } from './schema.ts';
import type { Tx } from './store.ts';
import type { About, CheckResult, FileChange, Person, Proposal } from './work.ts';

/** Exactly what a card shows. Everything that a run waits for from people is one of these. */
export type Shown =
  /** `hosts`: those that setup needs and may not reach yet. Approval allows them for the run. */
  | { kind: 'spec'; proposals: Proposal[]; limits?: Limits; hosts?: string[]; warnings: string[] }
  | {
      kind: 'commit';
      start: string;
      tree: string;
      title?: string;
      /** What the branch already holds, and merging it would also bring into the base. */
      earlier?: FileChange[];
      summary: string;
      changes: FileChange[];
      /** When it is cut, the whole diff is in the thread as a file. */
      diff: string;
      diffCut: boolean;
      checks: CheckResult[];
      /** Changes that deserve a closer look, and other reasons for care. */
      flags: { path: string; why: string }[];
      warnings: string[];
      risks?: string[];
    }
  | { kind: 'result'; summary: string; checks: CheckResult[]; warnings: string[]; risks?: string[] }
  | { kind: 'destructive'; call: string; files: { path: string; how: 'deleted' | 'wiped' }[] }
  | { kind: 'network'; call: string; hosts: string[] }
  /** `begun`: an approved attempt at this call was cut short. */
  | { kind: 'mcp'; tool: string; input: string; begun: boolean }
  | { kind: 'named'; text: string }
  | { kind: 'waiver'; command: string; output: string; startOutput: string }
  | { kind: 'spending'; scope: 'run' | 'day'; spentUsd: number; capUsd: number }
  | {
      kind: 'question';
      /** What a reply does: lets the agent `continue`, sends work back to `revise`, or goes on `record` for the other agents. */
      reply: 'continue' | 'revise' | 'record' | 'none';
      /** Numbers the questions of a run, so that a reply can say which it answers: "Q2 …". */
      label: string;
      situation: string;
      questions: string[];
      offers: ('reject' | 'grant' | 'push' | 'skip' | 'retry')[];
    }
  | { kind: 'trouble'; cause: 'model' | 'setup' | 'git' | 'mcp' | 'other'; reason: string; output?: string };

/** A person's answer to an agent's questions. `late`: no agent has worked since. */
export type Answer = { questions: string[]; by: Person; text: string; late: boolean };

export type Ask = {
  /** Within a run, the same key is the same question, and is asked once. */
  key: string;
  /** The checkpoint's name, such as `before_commit`. */
  name: string;
  /** The spec that it belongs to, where there is one. */
  about?: About;
  shown: Shown;
  /** Shown beside it, but not part of what is approved, so it can grow while the card is open. */
  answers?: Answer[];
};

export function specsOf({ shown, about }: Ask): About[] {
  if (shown.kind === 'spec') return shown.proposals;
  return about ? [about] : [];
}

/** The hosts that approving this allows. */
export const hostsShown = (shown: Shown): string[] => ('hosts' in shown && shown.hosts) || [];

export type Choice =
  | { choice: 'approve' | 'reject' | 'always' | 'draft' | 'grant' | 'push' | 'skip' | 'retry' }
  | { choice: 'edit'; spec: PhaseSpec }
  | { choice: 'answer'; text: string }
  /** Send back, with what to change. */
  | { choice: 'revise'; text: string };

export type Decision = Choice & { by: Person; at: number };

export type Checkpoint = {
  id: string;
  runId: string;
  /** `void`: what it showed no longer holds, so its buttons are dead. */
  status: 'open' | 'decided' | 'void';
  /** False once its key is free to be asked again. */
  current: boolean;
  hash: string;
  ask: Ask;
  decision?: Decision;
  createdAt: number;
};

function toCheckpoint(row: Selectable<Tables['checkpoints']>): Checkpoint {
  return {
    id: row.id,
    runId: row.run_id,
    status: row.status as Checkpoint['status'],
    current: row.key !== null,
    hash: row.hash,
    ask: JSON.parse(row.ask),
    decision: row.decision ? JSON.parse(row.decision) : undefined,
    createdAt: row.created_at,
  };
}

/** What was shown never changes, so a checkpoint's id stands for its hash. */
export async function insertCheckpoint(tx: Tx, runId: string, ask: Ask, hash: string): Promise<Checkpoint> {
  const id = randomBytes(12).toString('hex');
  const values = { id, run_id: runId, key: ask.key, status: 'open', hash, ask: JSON.stringify(ask), created_at: now() };
  return toCheckpoint(await tx.db.insertInto('checkpoints').values(values).returningAll().executeTakeFirstOrThrow());
}

export async function getCheckpoint(db: Db, id: string): Promise<Checkpoint | undefined> {
  const row = await db.selectFrom('checkpoints').selectAll().where('id', '=', id).executeTakeFirst();
  return row && toCheckpoint(row);
}

/** Oldest first. */
export async function checkpointsOf(db: Db, runId: string): Promise<Checkpoint[]> {
  const query = db.selectFrom('checkpoints').selectAll().where('run_id', '=', runId);
  return (await query.orderBy('created_at').execute()).map(toCheckpoint);
}

export async function saveAnswers(tx: Tx, { id, ask }: Checkpoint, answers: Ask['answers']): Promise<void> {
  await tx.db
    .updateTable('checkpoints')
    .set({ ask: JSON.stringify({ ...ask, answers }) })
    .where('id', '=', id)
    .execute();
}

/** False when it is no longer open: only the first decision counts. */
export async function storeDecision(tx: Tx, id: string, decision: Decision): Promise<boolean> {
  const query = tx.db.updateTable('checkpoints').set({ status: 'decided', decision: JSON.stringify(decision) });
  return (await query.where('id', '=', id).where('status', '=', 'open').executeTakeFirst()).numUpdatedRows > 0n;
}

/** Frees the key. An open checkpoint becomes void; a decision stays on record. */
export async function releaseKey(tx: Tx, id: string): Promise<void> {
  const checkpoint = tx.db.updateTable('checkpoints').where('id', '=', id);
  await checkpoint.set({ status: 'void' }).where('status', '=', 'open').execute();
  await checkpoint.set({ key: null }).execute();
}

/** The current, decided checkpoints whose key starts with `prefix`. */
export async function decidedUnder(db: Db, runId: string, prefix: string): Promise<Checkpoint[]> {
  const query = db.selectFrom('checkpoints').selectAll().where('run_id', '=', runId).where('status', '=', 'decided');
  const start = sql<string>`substr(key, 1, ${sql.lit([...prefix].length)})`;
  return (await query.where(start, '=', prefix).execute()).map(toCheckpoint);
}
