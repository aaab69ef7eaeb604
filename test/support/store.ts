// A look into a running bot's database, for what neither Slack nor the remote shows.
import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { query } from './postgres.ts';

const QUEUED = `select (select count(*) from posts where wanted > sent)
  + (select count(*) from runs where due > 0) + (select count(payload) from inbox)`;
const UNPUSHED = '(select count(*) from records where pushed = 0)';
const WORKING = `(select count(*) from dispatches join runs on runs.id = run_id
  where dispatches.status = 'working' and runs.status in ('live', 'failed'))`;
const JOBS = "(select count(*) from pgboss.job where state <= 'active' and start_after <= now())";

/** Reads a copy of the SQLite file, as the bot holds that alone, and must be the one to recover its log. */
export function readCopy(team, read) {
  const dir = mkdtempSync(join(team.root, 'copy-'));
  for (const name of ['team.sqlite', 'team.sqlite-wal']) {
    const file = join(team.env.TEAM_DATA_DIR, name);
    if (existsSync(file)) copyFileSync(file, join(dir, name));
  }
  const db = new Database(join(dir, 'team.sqlite'));
  try {
    return read(db);
  } finally {
    db.close();
    rmSync(dir, { recursive: true });
  }
}

async function isZero(team, sum) {
  const { DATABASE_URL: url } = team.env;
  if (url) return (await query(url, `${sum} + ${JOBS} as count`))[0].count === '0';
  try {
    return readCopy(team, (db) => db.prepare(sum).pluck().get() === 0);
  } catch (error) {
    // The bot was writing while the files were copied.
    if (error.code !== 'SQLITE_CORRUPT') throw error;
  }
}

/** Waits until a stop would leave the next start nothing to do. No agent may be at work. */
export const rests = (team) => team.until(() => isZero(team, `${QUEUED} + ${UNPUSHED}`), 'the bot to come to rest');

/** Whether the bot has done and shown all that it can without a person. */
export const waitsForPeople = (team) => isZero(team, `${QUEUED} + ${WORKING}`);
