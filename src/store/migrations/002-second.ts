// Facts move out of keys, ids and JSON into fields and columns, and sentences become events.
// It imports no schema, so that no later change to one can change what it does.
import { type ColumnDataType, type Kysely, sql } from 'kysely';
import { StoreError } from '../errors.ts';

type Db = Kysely<Record<string, Row>>;
type Row = Record<string, string | number | null>;

/** The parts of the first version's JSON that change. */
type Proposal = { doubts?: { warnings: string[] } };
type Activity = { text: string; since: number };
type Ask = {
  key: string;
  shown: {
    kind: string;
    proposals?: Proposal[];
    warnings?: string[];
    flags?: { why: string }[];
    situation?: string;
    reason?: string;
    reply?: string;
  };
};
type Origin = {
  requester: object;
  repository: string;
  address?: string;
  branch: string;
  progressPath: string;
  request: { kind: string; of?: string };
};
type RunState = {
  flow: { proposals?: Proposal[]; tasks?: { ended?: string }[]; rejected?: { reason: string } };
  conflict?: { phaseId: string };
  pushed?: object;
  pushing?: boolean;
  activity?: Activity;
  reason?: string;
  resumedAt: number;
};
type Assignment = Proposal & { spec: { phase_id: string; goal: string }; reviews?: string };

const PAGE_ROWS = 100;

const read = <T>(json: Row[string] | undefined): T => JSON.parse(String(json));
const write = JSON.stringify;
const event = (text: string | undefined) => (text === undefined ? undefined : { kind: 'text', text });
const activityOf = (old: Activity | undefined) => old && { event: event(old.text), since: old.since };

const proposalOf = (old: Proposal) => ({
  ...old,
  doubts: old.doubts && { ...old.doubts, warnings: old.doubts.warnings.map(event) },
});

/** The key stays as it is, and so does the stored hash. */
function requestOf({ shown, ...ask }: Ask) {
  const { key } = ask;
  const payload = {
    ...shown,
    kind: { named: 'custom', trouble: 'failure' }[shown.kind] ?? shown.kind,
    proposals: shown.proposals?.map(proposalOf),
    warnings: shown.warnings?.map(event),
    flags: shown.flags?.map((flag) => ({ ...flag, why: event(flag.why) })),
    situation: event(shown.situation),
    reason: event(shown.reason),
    ...(shown.kind === 'question' && { entryKey: key.slice('question:'.length, key.lastIndexOf(' ')) }),
    ...(shown.kind === 'waiver' && { scope: key.split(':')[1] }),
  };
  return { ...ask, payload };
}

function migrateRun(row: Row): Row {
  const { requester, ...origin } = read<Origin>(row.origin);
  const { flow, conflict, pushing, activity, reason, resumedAt, ...code } = read<RunState>(row.state);
  const { status } = row;
  const { kind, of } = origin.request;
  const followsRun = origin.progressPath === `.planning/${of}/progress.md`;
  const recordsOwner = kind === 'run' ? row.id : followsRun ? of : undefined;
  const cancel = row.pending_cancel ? read<{ reason: string }>(row.pending_cancel) : undefined;
  return {
    origin: write({ ...origin, source: { kind: 'person', person: requester }, followUpOf: of, recordsOwner }),
    state: write({
      status,
      ...(status !== 'live' && status !== 'complete' && { reason: event(reason ?? '') }),
      ...((status === 'live' || status === 'failed') && { activity: activityOf(activity), pushing }),
    }),
    code: write({
      ...code,
      conflict: conflict && { ...conflict, attempt: Number(conflict.phaseId.split('-').at(-1)) },
    }),
    flow: write({
      ...flow,
      proposals: flow.proposals?.map(proposalOf),
      tasks: flow.tasks?.map((task) => (task.ended === 'mended' ? { ...task, ended: 'fixed' } : task)),
      rejected: flow.rejected && { ...flow.rejected, reason: event(flow.rejected.reason) },
    }),
    pending_cancel: cancel ? write({ ...cancel, reason: event(cancel.reason) }) : null,
    resumed_at: resumedAt,
    repository: origin.repository,
    address: origin.address ?? null,
    branch: origin.branch,
    follow_up_of: of ?? null,
    pushed: code.pushed ? 1 : 0,
  };
}

function roleOf(runId: string, { spec: { phase_id: id, goal }, reviews }: Assignment) {
  if (reviews) return { kind: 'review', of: id.replace(/-review(-\d+)?$/, ''), subject: reviews };
  // People and planners name phases too, so the id alone does not tell a resolver.
  if (goal.startsWith('Resolve the merge conflict with other work')) {
    const [, moved, attempt] = /^(.*)-moved-(\d+)$/s.exec(id) ?? [];
    if (moved) return { kind: 'rebase', of: moved, attempt: Number(attempt) };
    const [, of] = /^(.*)-conflict(?:-\d+)?$/s.exec(id) ?? [];
    if (of) return { kind: 'resolver', of, attempt: id.split('-conflict').length - 1 };
  }
  const step = id.startsWith(`${runId}-`) ? id.slice(runId.length + 1) : '';
  const [, round] = /^verify-(\d+)/.exec(step) ?? [];
  if (round) return { kind: 'judge', round: Number(round) };
  return { kind: /^(explore|plan|prd)(-\d+)?$/.test(step) ? 'planning' : 'work' };
}

function migrateDispatch(row: Row): Row {
  const assignment = read<Assignment>(row.assignment);
  const { at, ask, ...state } = read<{ at: string; ask?: Ask }>(row.state);
  const { heard, activity, ...progress } = read<{ heard?: number; activity?: Activity }>(row.progress);
  const status = at === 'held' ? 'waiting' : at;
  return {
    status,
    assignment: write({ ...proposalOf(assignment), reviews: undefined, role: roleOf(String(row.run_id), assignment) }),
    state: write({ status, ...state, request: ask && requestOf(ask) }),
    progress: write({ ...progress, steeringSeq: heard, activity: activityOf(activity) }),
  };
}

function migrateCheckpoint(row: Row): Row {
  const request = requestOf(read(row.request));
  const { kind, reply } = request.payload;
  const status = row.status === 'void' ? 'outdated' : String(row.status);
  return { request: write(request), kind, status, blocking: reply === 'record' ? 0 : 1 };
}

function migratePost(row: Row): Row | undefined {
  const content = read<{ kind: string; text?: string; title?: string }>(row.content);
  if (content.kind === 'file') return { content: write({ ...content, title: event(content.title) }) };
  if (content.kind !== 'notice') return undefined;
  return { content: write({ ...content, text: undefined, event: event(content.text) }) };
}

function migratePush(row: Row): Row {
  const link = read<{ problem?: string }>(row.link);
  return { link: write({ ...link, problem: event(link.problem) }) };
}

/** In pages, so that a large table is never in memory whole. */
async function rewrite(db: Db, table: string, keys: string[], change: (row: Row) => Row | undefined) {
  const key = sql`(${sql.join(keys.map((column) => sql.ref(column)))})`;
  const keyOf = (row: Row) => sql`(${sql.join(keys.map((column) => row[column]))})`;
  const first = keys.reduce(
    (query, column) => query.orderBy(column),
    db.selectFrom(table).selectAll().limit(PAGE_ROWS),
  );
  let page = await first.execute();
  for (let last = page.at(-1); last; last = page.at(-1)) {
    for (const row of page) {
      try {
        const values = change(row);
        if (values) await db.updateTable(table).set(values).where(key, '=', keyOf(row)).execute();
      } catch (cause) {
        const name = `${table} ${keys.map((column) => row[column]).join(' ')}`;
        throw new StoreError(`The database was not upgraded, and is unchanged. The row ${name} failed: ${cause}`, {
          cause,
        });
      }
    }
    page = await first.where(key, '>', keyOf(last)).execute();
  }
}

const RENAMED_COLUMNS = [
  ['runs', 'cancel_wanted', 'pending_cancel'],
  ['dispatches', 'step', 'status'],
  ['dispatches', 'meter', 'progress'],
  ['checkpoints', 'ask', 'request'],
  ['pushes', 'told', 'summary'],
  ['findings', 'standing_on', 'open_on'],
] as const;

/** SQLite adds a column that may not be null only with a default. */
const ADDED_COLUMNS: [table: string, column: string, type: ColumnDataType, initial?: string | number][] = [
  ['runs', 'repository', 'text', ''],
  ['runs', 'address', 'text'],
  ['runs', 'branch', 'text', ''],
  ['runs', 'follow_up_of', 'text'],
  ['runs', 'pushed', 'integer', 0],
  ['runs', 'resumed_at', 'double precision', 0],
  ['runs', 'code', 'text', ''],
  ['runs', 'flow', 'text', ''],
  ['checkpoints', 'kind', 'text', ''],
  ['checkpoints', 'blocking', 'integer', 1],
  ['inbox', 'kind', 'text', ''],
];

export async function up(db: Db): Promise<void> {
  await sql`drop index checkpoints_questions`.execute(db);
  await db.schema.alterTable('line').renameTo('agent_queue').execute();
  await db.schema.alterTable('remarks').renameTo('steering').execute();
  for (const [table, from, to] of RENAMED_COLUMNS) await db.schema.alterTable(table).renameColumn(from, to).execute();
  for (const [table, name, type, initial] of ADDED_COLUMNS) {
    await db.schema
      .alterTable(table)
      .addColumn(name, type, (column) => (initial === undefined ? column : column.notNull().defaultTo(initial)))
      .execute();
  }
  await rewrite(db, 'runs', ['id'], migrateRun);
  await rewrite(db, 'dispatches', ['id'], migrateDispatch);
  await rewrite(db, 'checkpoints', ['id'], migrateCheckpoint);
  await rewrite(db, 'posts', ['run_id', 'key'], migratePost);
  await rewrite(db, 'pushes', ['run_id', 'commit_id'], migratePush);
  await sql`update inbox set kind = 'reply' where key like 'reply:%'`.execute(db);
  await sql`create index runs_by_branch on runs (repository, branch, created_at)`.execute(db);
  await sql`create index runs_by_follow_up_of on runs (follow_up_of) where follow_up_of is not null`.execute(db);
  await sql`create index checkpoints_questions on checkpoints (status, run_id, created_at) where kind = 'question'`.execute(
    db,
  );
}
