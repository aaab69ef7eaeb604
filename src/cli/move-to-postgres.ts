import { existsSync, renameSync } from 'node:fs';
import { pino } from 'pino';
import { dataFolder, type Invocation, parseVariables, readEnvironment } from '../config/environment.ts';
import { SettingsError } from '../config/error.ts';
import { openStore, sqliteFile } from '../config/storage.ts';
import { moveData } from '../store/move.ts';

export async function moveToPostgres(invocation: Invocation): Promise<void> {
  const environment = readEnvironment(invocation);
  const problems: string[] = [];
  const wanted = ['DATABASE_URL' as const];
  const { DATABASE_URL: databaseUrl } = parseVariables(environment, { read: wanted, required: wanted }, problems);
  const dataDir = dataFolder(environment);
  const file = sqliteFile(dataDir);
  if (!existsSync(file)) problems.push(`There is no ${file} to move. Set TEAM_DATA_DIR to the bot's data folder.`);
  if (problems.length > 0) throw new SettingsError(problems);

  const log = pino({ enabled: false });
  const from = await openStore({ dataDir }, log);
  let rows: number;
  try {
    const to = await openStore({ dataDir, databaseUrl }, log);
    rows = await moveData(from, to).finally(to.close);
  } finally {
    await from.close();
  }
  // A bot that started on the old file would do the open work a second time.
  renameSync(file, `${file}.moved`);
  console.log(`Moved ${rows} rows to PostgreSQL. Start the bot with the same DATABASE_URL.`);
  console.log(`The old database is kept as ${file}.moved.`);
}
