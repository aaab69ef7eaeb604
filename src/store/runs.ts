import { type Selectable, sql } from 'kysely';
import type { TeamState } from '../pipeline/state.ts';
import type { Task } from '../plan/return.ts';
import { now } from './clock.ts';
import { touchCard } from './posts.ts';
import type { Db, Tables } from './schema.ts';
import type { Tx } from './store.ts';
import type { CheckResult, Note, Person, Proposal } from './work.ts';

/** Its `notes` are shown on the first card, and given to every agent. */
export type Request = { base?: string; autoApprove: boolean; notes?: Note[] } & (
  | { kind: 'dispatch'; query: string; agent?: string; plan?: string }
  | { kind: 'run'; task: string; agent?: string; workers: number }
  | { kind: 'draft-plan'; goal: string }
  | { kind: 'follow-up'; of: string; goal: string; doneWhen: string[]; notes: Note[] }
);

/** More work on the branch of the run `of`. */
export type FollowUp = Extract<Request, { kind: 'follow-up' }>;

/** What a run is for, and where. Only its title and its names for the repository and the base ever change. */
export type Origin = {
  requester: Person;
  repository: string;
  /** The repository's identity. Runs of version 0.1 get it at the next start. */
  address?: string;
  request: Request;
  title: string;
  branch: string;
  baseBranch: string;
  planPath: string;
  progressPath: string;
  /** Files, and folders ending in a slash, that only the bot writes. */
  records: string[];
  /** Set once a run has records on a branch of their own. */
  recordsAt?: { branch: string; url?: string };
  setup: string[];
  checks: string[];
};

export type Defect = { title: string; files?: string[]; check?: string; task?: string };

/** With `drafts`, it has the planner write the spec of the phase after it, or a whole plan. */
export type PhaseProposal = Proposal & { drafts?: 'spec' | 'plan' };

/** Phases of a plan, one after another. */
export type Phases = {
  kind: 'phases';
  proposals: PhaseProposal[];
  /** The index of the one in hand; past the end when all are done. */
  current: number;
  /** The open phase that a finished run offers. */
  next?: { id: string; title: string };
};

export type RunTask = Task & {
  /** Fixed when the graph is shown. */
  worker?: Proposal;
  /** For its worker alone. */
  notes?: Note[];
  /** Set on a task that was added because a person sent the work back. */
  request?: { by: string; text: string };
  /** `mended`: it failed, and a fix round since is not yet verified. `skipped`: it never started, as a dependency failed. */
  ended?: 'completed' | 'failed' | 'mended' | 'skipped';
};

/** The five stages. */
export type Pipeline = {
  kind: 'pipeline';
  team: TeamState;
  tasks: RunTask[];
  acceptance: string[];
  handoffs: string[];
  /** A fix round has begun, and its work is not merged yet. */
  fixing?: boolean;
  /** It was cancelled after team-exec had handed off, and a resumed run passes through team-exec again. */
  execHandedOff?: boolean;
  /** A round holds until there has been another fix attempt or another task. */
  verify?: { round: number; attempt: number; tasks: number; checks: CheckResult[]; defects?: Defect[] };
  /** Each time that the graph was sent back, with the number of the planner's return that it was about. */
  graphChanges?: { by: Person; text: string; afterReturn: number }[];
  /** The run has failed, and this change to its kept work is not merged yet. */
  revision?: RunTask;
  /** Its graph or its work was rejected, and it has not been resumed since `resumedAt`. */
  rejected?: { reason: string; resumedAt: number };
};

export type Cancellation = { reason: string; discard: boolean };

export type RunState = {
  flow: Phases | Pipeline;
  /** The commit that the work builds on, and the private commit that holds the work merged so far. */
  start: {
    commit: string;
    parents: string[];
    base: string;
    baseBranch: string;
    conflicts: string[];
    leftOut?: { commits: string[]; paths: string[] };
  };
  head: string;
  /** Phase ids whose work is in `head`, with the snapshot that was merged. */
  merged: Record<string, string>;
  /** Set while `head` clashes with a branch that moved under an approved push: in these files, or in these checks. */
  conflict?: { phaseId: string; files: string[]; checks: CheckResult[] };
  /** A push of code has begun, so a cancel has to wait for it. */
  pushing?: boolean;
  pushed?: { commit: string };
  /** What the bot itself is busy with, such as a check. */
  activity?: { text: string; since: number };
  /** Why the run is no longer live. */
  reason?: string;
  resumedAt: number;
};

/** `rejected`: a dispatch whose first card was. `discarded`: cancelled for good. */
export type RunStatus = 'live' | 'complete' | 'failed' | 'rejected' | 'cancelled' | 'discarded';

export type Run = {
  id: string;
  channel: string;
  status: RunStatus;
  epoch: number;
  origin: Origin;
  state: RunState;
  cancelWanted?: Cancellation;
  createdAt: number;
  updatedAt: number;
};

function toRun(row: Selectable<Tables['runs']>): Run {
  return {
    id: row.id,
    channel: row.channel,
    status: row.status as RunStatus,
    epoch: row.epoch,
    origin: JSON.parse(row.origin),
    state: JSON.parse(row.state),
    cancelWanted: row.cancel_wanted ? JSON.parse(row.cancel_wanted) : undefined,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}

export async function insertRun(tx: Tx, run: Pick<Run, 'id' | 'channel' | 'origin' | 'state'>): Promise<void> {
  const at = now();
  await tx.db
    .insertInto('runs')
    .values({
      id: run.id,
      channel: run.channel,
      requester_id: run.origin.requester.id,
      status: 'live',
      epoch: 0,
      due: 0,
      pack_count: 0,
      origin: JSON.stringify(run.origin),
      state: JSON.stringify(run.state),
      created_at: at,
      updated_at: at,
    })
    .execute();
  await wake(tx, run.id);
}

export async function getRun(db: Db, id: string): Promise<Run | undefined> {
  const row = await db.selectFrom('runs').selectAll().where('id', '=', id).executeTakeFirst();
  return row && toRun(row);
}

/** Newest first. */
export async function findRuns(
  db: Db,
  filter: { channel: string; statuses?: RunStatus[]; requesterId?: string; limit: number },
): Promise<Run[]> {
  let query = db.selectFrom('runs').selectAll().where('channel', '=', filter.channel);
  if (filter.statuses) query = query.where('status', 'in', filter.statuses);
  if (filter.requesterId) query = query.where('requester_id', '=', filter.requesterId);
  return (await query.orderBy('created_at', 'desc').limit(filter.limit).execute()).map(toRun);
}

export async function countFollowUps(db: Db, channel: string, of: string): Promise<number> {
  const query = db.selectFrom('runs').select(db.fn.countAll().as('count')).where('channel', '=', channel);
  // JSON escapes the quotes inside a text, so only the request's own field can match.
  return Number((await query.where('origin', 'like', `%"of":"${of}"%`).executeTakeFirstOrThrow()).count);
}

/** Has the run advanced. It also locks the row, so call it before other writes to the run. */
export async function wake(tx: Tx, id: string): Promise<Run | undefined> {
  const query = tx.db.updateTable('runs').set({ due: sql`due + 1` });
  const row = await query.where('id', '=', id).returningAll().executeTakeFirst();
  tx.enqueue('advance', id);
  return row && toRun(row);
}

/** Raises the epoch, which shuts out whoever held the run before. */
export async function claimRun(db: Db, id: string): Promise<{ run: Run; due: number } | undefined> {
  const query = db.updateTable('runs').set({ epoch: sql`epoch + 1` });
  const row = await query.where('id', '=', id).returningAll().executeTakeFirst();
  return row && { run: toRun(row), due: row.due };
}

/** Notes that the wake-ups counted at the claim have been served. */
export async function restRun(db: Db, id: string, due: number): Promise<void> {
  await db.updateTable('runs').set({ due: 0 }).where('id', '=', id).where('due', '=', due).execute();
}

/** False when the epoch has moved on. */
export async function holdsRun(tx: Tx, run: Run): Promise<boolean> {
  const query = tx.db.updateTable('runs').set({ updated_at: now() });
  const result = await query.where('id', '=', run.id).where('epoch', '=', run.epoch).executeTakeFirst();
  return result.numUpdatedRows > 0n;
}

/** The caller holds the row. */
export async function saveRun(tx: Tx, run: Run): Promise<void> {
  const values = {
    status: run.status,
    origin: JSON.stringify(run.origin),
    state: JSON.stringify(run.state),
    updated_at: now(),
  };
  await tx.db.updateTable('runs').set(values).where('id', '=', run.id).execute();
  await touchCard(tx, run, 'urgent');
  // Records may have waited for the run's end.
  if (run.status !== 'live') tx.enqueue('publish', run.id);
}

export async function wantCancel(tx: Tx, id: string, cancellation: Cancellation | undefined): Promise<void> {
  const cancel_wanted = cancellation ? JSON.stringify(cancellation) : null;
  await tx.db.updateTable('runs').set({ cancel_wanted }).where('id', '=', id).execute();
}
