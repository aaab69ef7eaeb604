// Databases as earlier versions left them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { Kysely, PostgresDialect, SqliteDialect } from 'kysely';
import { Migrator } from 'kysely/migration';
import pg from 'pg';
import { migrations } from '../../src/store/migrations.ts';

const FOLDER = join(import.meta.dirname, '../fixtures/upgrade');

/** Each is named after its schema version. A later program that wrote more into the same tables adds `+something`. */
export const FIXTURES = readdirSync(FOLDER);

/** Stands for the rig's folder, which is part of the address of each run's repository. */
export const ROOT = '{root}';

export const fixtureFile = (fixture: string, name: string) => join(FOLDER, fixture, name);

/** Gives `fill` a database, at a PostgreSQL URL or in a SQLite file, that has the tables of this version. */
export async function createAtVersion(address: string, version: string, fill) {
  const dialect = address.startsWith('postgres:')
    ? new PostgresDialect({ pool: new pg.Pool({ connectionString: address }) })
    : new SqliteDialect({ database: new Database(address) });
  const db = new Kysely({ dialect });
  try {
    const { error } = await new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateTo(
      version,
    );
    if (error) throw error;
    await db.transaction().execute(fill);
  } finally {
    await db.destroy();
  }
}

/** The fixture's rows, by table. They are in SQLite's SQL, so SQLite reads them. */
export function fixtureRows(fixture: string, root = ROOT) {
  const statements = readFileSync(fixtureFile(fixture, 'database.sql'), 'utf8').replaceAll(ROOT, root);
  const tables = new Map(
    [...statements.matchAll(/^insert into (\w+) (\(.*?\)) values/gm)].map((match) => match.slice(1)),
  );
  const database = new Database(':memory:');
  for (const [table, columns] of tables) database.exec(`create table ${table} ${columns}`);
  database.exec(statements);
  const rows = [...tables.keys()].map((table) => [table, database.prepare(`select * from ${table}`).all()]);
  database.close();
  return Object.fromEntries(rows);
}

export const insertRows = (rows) => async (db) => {
  for (const table of Object.keys(rows)) await db.insertInto(table).values(rows[table]).execute();
};

export const restoreFixture = (address: string, fixture: string, root?: string) =>
  createAtVersion(address, fixture.split('+')[0], insertRows(fixtureRows(fixture, root)));
