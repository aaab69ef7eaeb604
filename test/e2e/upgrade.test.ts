import { mkdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sqliteFile } from '../../src/config/storage.ts';
import { HOUR_MS, later } from '../support/clock.ts';
import { createDatabase } from '../support/postgres.ts';
import { RECORDS } from '../support/rig.ts';
import { startTeam } from '../support/team.ts';
import { FIXTURES, fixtureFile, restoreFixture } from '../upgrade/restore.ts';
import { addLedger, caps, cardOf, offline, PHASES, play, RUNS, scriptFor } from '../upgrade/stories.ts';

test.each(FIXTURES)('runs that waited in each state under %s are finished', { timeout: 300_000 }, async (fixture) => {
  const server = process.env.TEST_POSTGRES_URL;
  const team = await startTeam({
    start: false,
    files: {},
    script: scriptFor(true),
    config: { caps },
    env: { DATABASE_URL: server ? await createDatabase(server, 'template0') : '', ...(await offline()) },
  });
  addLedger(team);
  team.remote.git('fetch', fixtureFile(fixture, 'remote.bundle'), 'refs/heads/*:refs/heads/*');
  team.slack.messages.push(...JSON.parse(readFileSync(fixtureFile(fixture, 'slack.json'), 'utf8')));
  mkdirSync(team.env.TEAM_DATA_DIR);
  await restoreFixture(team.env.DATABASE_URL || sqliteFile(team.env.TEAM_DATA_DIR), fixture, team.root);
  const stoppedAt = Math.ceil(Number(team.slack.messages.at(-1).ts) * 1000);
  await team.start(later(team, stoppedAt + HOUR_MS - Date.now()));

  const stories = Object.entries({ ...PHASES, ...RUNS });
  for (const [name, { after, pushesCode = true }] of stories) {
    await play(team, name, after);
    const id = team.runId(cardOf(team, name));
    if (pushesCode) await team.pushed(name in RUNS ? `team/${id}-${name}` : 'team/plan', `${name}.txt`);
  }
  for (const name of Object.keys(RUNS)) {
    const id = team.runId(cardOf(team, name));
    expect(team.remote.git('diff', '--name-only', 'main', `team/${id}-${name}`)).toBe(`${name}.txt\n`);
    await team.pushed(RECORDS, `.planning/${id}/progress.md`, `${id}-explore Result`);
    await team.pushed(RECORDS, `.omc/handoffs/${id}/team-plan.md`);
  }
  expect(team.cards()).toHaveLength(stories.length);
  expect(team.remote.read('team/plan', 'old.txt')).toBe('Old.\n');
  expect(team.remote.read('team/plan', 'progress.md').match(/\*\*Status:\*\* complete/g)).toHaveLength(
    Object.keys(PHASES).length,
  );
  const firstTurns = team.model.requests.filter(({ index, phaseId }) => index === 0 && /^\d+$/.test(phaseId));
  expect(firstTurns.map(({ spec }) => spec.goal).sort()).toEqual(['first-card', 'in-line']);
});
