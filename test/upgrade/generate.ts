// `npm run fixture`: keeps what this version leaves behind, for later versions to open.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { sqliteFile } from '../../src/config/storage.ts';
import { migrations } from '../../src/store/migrations.ts';
import { startRig } from '../support/rig.ts';
import { rests } from '../support/store.ts';
import { ROOT } from './restore.ts';
import { addLedger, caps, FILES, offline, PHASES, play, RUNS, scriptFor, shows } from './stories.ts';

const folder = join(import.meta.dirname, '../fixtures/upgrade', Object.keys(migrations).at(-1));

/** Only rows: the tables come from the migrations up to this version. */
function dump(file) {
  const db = new Database(file);
  const tables = db.prepare("select name from sqlite_master where type = 'table' and name not like 'kysely%'");
  const lines = tables
    .pluck()
    .all()
    .flatMap((table) => {
      const columns = db.pragma(`table_info(${table})`).map(({ name }) => `"${name}"`);
      const rows = db.prepare(`select ${columns.map((column) => `quote(${column})`)} from ${table}`);
      return rows
        .raw()
        .all()
        .map((values) => `insert into ${table} (${columns.join(', ')}) values (${values.join(', ')});\n`);
    });
  db.close();
  return lines.join('');
}

const team = await startRig({
  files: FILES,
  script: scriptFor(false),
  config: { caps, limits: { agents: 1 } },
  env: { DATABASE_URL: '', ...(await offline()) },
  rateScale: Number.POSITIVE_INFINITY,
});
try {
  addLedger(team);
  await team.start();
  const commands = [
    ...Object.entries(RUNS).map(([name, story]) => [`run ${name}`, name, story]),
    ...Object.entries(PHASES).map(([name, story], i) => [`dispatch ${i + 1} ${story.flags ?? ''}`, name, story]),
  ];
  let configured: string[] | undefined;
  for (const [command, name, { before, until, checks }] of commands) {
    if (checks !== configured) {
      configured = checks;
      team.configure(({ repositories }) => Object.assign(repositories.shop, { checks }));
      await rests(team);
      await team.restart('SIGTERM');
    }
    await team.slack.command(command);
    await play(team, name, before);
    await shows(team, name, until);
    console.log(`${name} waits`);
  }
  await team.bot.stop('SIGTERM');

  // Of a message, only its text and its buttons matter afterwards.
  const messages = team.slack.messages
    .filter(({ ephemeralTo }) => !ephemeralTo)
    .map((message) => JSON.stringify({ ...message, blocks: message.blocks.filter(({ type }) => type === 'actions') }));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'slack.json'), `[\n${messages.join(',\n')}\n]\n`);
  writeFileSync(join(folder, 'database.sql'), dump(sqliteFile(team.env.TEAM_DATA_DIR)).replaceAll(team.root, ROOT));
  team.remote.git('bundle', 'create', join(folder, 'remote.bundle'), '--branches');
} finally {
  await team.close();
}
