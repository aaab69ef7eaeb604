import { type ColumnDataType, type CreateTableBuilder, type Kysely, sql } from 'kysely';

type Columns = Record<string, ColumnDataType | [ColumnDataType, 'nullable']>;

async function createTable(db: Kysely<unknown>, name: string, key: string[], columns: Columns, ...indexes: string[][]) {
  let table: CreateTableBuilder<string, string> = db.schema.createTable(name);
  for (const [column, type] of Object.entries(columns)) {
    table = Array.isArray(type) ? table.addColumn(column, type[0]) : table.addColumn(column, type, (c) => c.notNull());
  }
  await table.addPrimaryKeyConstraint(`${name}_key`, key).execute();
  for (const index of indexes) {
    await db.schema
      .createIndex(`${name}_by_${index.join('_')}`)
      .on(name)
      .columns(index)
      .execute();
  }
}

const text = 'text';
const integer = 'integer';
const real = 'double precision';

export async function up(db: Kysely<unknown>): Promise<void> {
  await createTable(db, 'inbox', ['key'], { key: text, lane: text, payload: [text, 'nullable'], received_at: real }, [
    'lane',
    'received_at',
  ]);
  await createTable(
    db,
    'runs',
    ['id'],
    {
      id: text,
      channel: text,
      requester_id: text,
      status: text,
      epoch: integer,
      due: integer,
      pack_count: integer,
      created_at: real,
      updated_at: real,
      cancel_wanted: [text, 'nullable'],
      origin: text,
      state: text,
    },
    ['channel', 'created_at'],
    ['channel', 'status', 'created_at'],
    ['channel', 'requester_id', 'status', 'created_at'],
    ['status', 'updated_at'],
    ['due'],
  );
  await createTable(
    db,
    'dispatches',
    ['id'],
    {
      id: text,
      run_id: text,
      step: text,
      epoch: integer,
      usd: real,
      created_at: real,
      meter: text,
      state: text,
      assignment: text,
    },
    ['run_id'],
    ['step'],
  );
  await createTable(
    db,
    'line',
    ['dispatch_id'],
    { dispatch_id: text, run_id: text, channel: text, turn: integer, joined_at: real },
    ['turn', 'joined_at'],
    ['channel', 'turn'],
    ['run_id'],
  );
  await createTable(db, 'journal', ['dispatch_id', 'seq'], { dispatch_id: text, seq: integer, entry: text });
  await createTable(
    db,
    'checkpoints',
    ['id'],
    {
      id: text,
      run_id: text,
      key: [text, 'nullable'],
      status: text,
      hash: text,
      created_at: real,
      decision: [text, 'nullable'],
      ask: text,
    },
    ['run_id'],
    ['status', 'created_at'],
  );
  await createTable(
    db,
    'records',
    ['run_id', 'key'],
    { run_id: text, key: text, pushed: integer, created_at: real, body: text },
    ['pushed'],
  );
  await createTable(db, 'packs', ['run_id', 'seq'], { run_id: text, seq: integer, pack: 'bytea' });
  await createTable(
    db,
    'posts',
    ['run_id', 'key'],
    {
      run_id: text,
      key: text,
      channel: text,
      wanted: integer,
      sent: integer,
      urgent: integer,
      attempted_at: [real, 'nullable'],
      ts: [text, 'nullable'],
      created_at: real,
      content: text,
    },
    ['channel', 'ts'],
  );
  await sql`create index inbox_untaken on inbox (lane) where payload is not null`.execute(db);
  await sql`create index checkpoints_questions on checkpoints (status, run_id, created_at)
        where ask like '%"kind":"question"%'`.execute(db);
  await sql`create index posts_unsent on posts (channel) where wanted > sent`.execute(db);
  await createTable(db, 'check_results', ['key'], { key: text, run_id: text, result: text }, ['run_id']);
  await createTable(
    db,
    'pushes',
    ['run_id', 'commit_id'],
    {
      run_id: text,
      commit_id: text,
      waits_on: [text, 'nullable'],
      pull: [text, 'nullable'],
      created_at: real,
      link: text,
      told: text,
    },
    ['waits_on'],
    ['pull'],
  );
  await createTable(db, 'watches', ['pull'], { pull: text, pushed_at: real, due_at: real });
  await createTable(
    db,
    'findings',
    ['id'],
    { id: text, run_id: text, standing_on: [text, 'nullable'], fix_run: [text, 'nullable'], found: text },
    ['standing_on'],
    ['run_id'],
  );
  await createTable(db, 'remarks', ['run_id', 'seq'], { run_id: text, seq: integer, body: text });
  await createTable(db, 'attachments', ['run_id', 'id'], { run_id: text, id: text, block: text });
  await createTable(db, 'spending', ['day'], { day: text, usd: real });
  await createTable(db, 'channel_repositories', ['channel'], { channel: text, repository: text });
  await createTable(db, 'allowed_hosts', ['repository', 'host'], {
    repository: text,
    host: text,
    allowed_by: text,
  });
}
