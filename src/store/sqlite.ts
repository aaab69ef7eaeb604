import Database from 'better-sqlite3';
import { Kysely, SqliteDialect } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { localQueue } from './local-queue.ts';
import type { Tables } from './schema.ts';
import { createStore, DatabaseInUse, type Store, StoreError } from './store.ts';

/** Opens the file and keeps every other process out of it. */
export function holdExclusively(file: string): Database.Database {
  const database = new Database(file, { timeout: 1000 });
  try {
    // The lock is the operating system's, so it goes with a killed process.
    database.pragma('locking_mode = EXCLUSIVE');
    database.pragma('journal_mode = WAL');
    database.pragma('synchronous = FULL');
    // In KB. The system caches the file anyway, and the driver's 16 MB would fill with runs that only wait.
    database.pragma('cache_size = -2000');
    database.exec('begin exclusive; commit');
  } catch (error) {
    database.close();
    if (!(error instanceof Database.SqliteError)) throw error;
    if (error.code === 'SQLITE_BUSY') {
      throw new DatabaseInUse(
        `Another team-dispatch is using ${file}. Stop it, or give this one its own TEAM_DATA_DIR.`,
      );
    }
    throw new StoreError(`${file} cannot be opened: ${error.message}. Check TEAM_DATA_DIR.`);
  }
  return database;
}

export function openSqlite(file: string, log: Logger): Promise<Store> {
  const held = holdExclusively(file);
  // Kysely prepares a statement for every query, which takes longer than most take to run.
  const statements = new LRUCache<string, Database.Statement>({ max: 300, memoMethod: (sql) => held.prepare(sql) });
  // On a full disk SQLite rolls back by itself, and a second rollback's error would hide the cause.
  const prepare = (sql: string) => statements.memo(sql === 'rollback' && !held.inTransaction ? 'select 1' : sql);
  const database = { prepare, close: () => void held.close() };
  // With one connection, transactions take turns anyway.
  const lock = async () => {};
  return createStore(new Kysely<Tables>({ dialect: new SqliteDialect({ database }) }), localQueue(log), lock, log);
}
