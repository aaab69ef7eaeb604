import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import pino from 'pino';
import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { openStore } from '../../src/config/storage.ts';
import { packBytes } from '../../src/store/packs.ts';
import { bash, TOTAL, write } from '../support/shop.ts';
import { dispatched } from '../support/team.ts';

const MB = 1024 * 1024;

test('rebuilds of a binary that is then deleted leave the database while the agent is still at work', async () => {
  const builds = Array.from({ length: 5 }, () => bash(`head -c ${6 * MB} /dev/urandom > app.bin`));
  let thinking = false;
  const think = () => {
    if (thinking) return finish();
    thinking = true;
    return new Promise(() => {});
  };
  const team = await dispatched('2', {
    script: steps(write('src/total.js', TOTAL), ...builds, bash('rm app.bin'), think),
  });
  const { TEAM_DATA_DIR: dataDir, DATABASE_URL: databaseUrl } = team.env;
  const files = () => readdirSync(dataDir).filter((name) => name.startsWith('team.sqlite'));
  await team.until(() => thinking);
  await team.until(() => files().reduce((sum, name) => sum + statSync(join(dataDir, name)).size, 0) < 5 * MB);

  await team.bot.stop();
  const store = await openStore({ dataDir, databaseUrl }, pino({ level: 'silent' }));
  expect(await packBytes(store.db, team.runId()).finally(store.close)).toBeLessThan(MB);
  await team.wipeWorkspaces();
  await team.start();
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js', TOTAL);
});
