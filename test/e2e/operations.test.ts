import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { DAY_MS, HOUR_MS, later } from '../support/clock.ts';
import { addsTotal, bash, TOTAL, write } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { dispatched, startTeam } from '../support/team.ts';

const folders = (team) => readdirSync(join(team.env.TEAM_DATA_DIR, 'runs'));
const logOf = (bot) =>
  bot
    .output()
    .match(/^\{.*\}$/gm)
    .map((line) => JSON.parse(line));

async function restartAfter(team, ms) {
  await team.bot.stop('SIGTERM');
  return team.start(later(team, ms));
}

test('after a month, a checkpoint works, unpushed work is kept, and a finished run is cleared', async () => {
  const scripts = {
    2: addsTotal,
    3: steps(write('docs/guide.md', 'Cents.\n'), finish()),
    4: finish({ questions: ['Why?'] }),
  };
  const team = await dispatched('4', { script: (turn) => scripts[turn.phaseId] });
  await team.pushed('team/plan', 'progress.md', 'Why?');
  expect((await team.ends()).text).toContain('There was no code to push');
  for (const phase of [3, 2]) {
    await team.slack.command(`dispatch ${phase}`);
    await team.approve('before_subagent_dispatch');
    await team.offered(
      'Reject',
      `Phase ${phase}: ${phase === 2 ? 'Add invoice totals' : 'Write the guide'} · before_commit`,
    );
    if (phase === 3) await team.press('Cancel', 'Phase 3');
  }
  await team.offered('Resume');
  const [finished, cancelled, waiting] = team.cards().map(team.runId);
  const polls = () => team.slack.calls.filter(({ method }) => method === 'conversations.replies').length;

  await rests(team);
  await restartAfter(team, 2 * HOUR_MS);
  await team.until(() => polls() > 0);
  await team.until(() => String(folders(team)) === waiting);
  await rests(team);

  await team.bot.stop('SIGTERM');
  const polled = polls();
  await restartAfter(team, 31 * DAY_MS);
  await team.until(() => team.bot.output().includes('A finished run was cleared'));
  await team.sees('has waited a day');
  expect(folders(team)).toEqual([]);
  await team.slack.command(`status ${finished}`);
  await team.sees(`no run ${finished}`);

  await team.approve('Phase 2');
  expect(await team.pushed('team/plan', 'src/total.js')).toBe(TOTAL);
  await team.slack.command(`resume ${cancelled}`);
  await team.approve('Phase 3');
  await team.pushed('team/plan', 'docs/guide.md');
  expect(
    logOf(team.bot)
      .filter(({ msg }) => msg.includes('cleared'))
      .map(({ run }) => run),
  ).toEqual([finished]);
  expect(team.slack.messages.filter(({ text }) => text.includes('has waited a day'))).toHaveLength(1);
  expect(team.model.requests).toHaveLength(5);
  // Only the thread of the run that still waits is read again.
  expect(polls()).toBe(polled + 1);
});

test('only as many first cards get a checkout as could start at once, and none keeps it past an hour', async () => {
  const team = await startTeam({ config: { limits: { agents: 1 } } });
  const checkouts = () =>
    folders(team).filter((id) =>
      readdirSync(join(team.env.TEAM_DATA_DIR, 'runs', id)).some((name) => name.startsWith('ws_')),
    );
  for (const phase of [2, 3, 4]) {
    await team.slack.command(`dispatch ${phase}`);
    await team.checkpoint(`Phase ${phase}`);
    await team.until(() => checkouts().length > 0);
  }
  await rests(team);
  await team.bot.stop('SIGTERM');
  expect(checkouts()).toEqual([team.runId(team.cards()[0])]);

  mkdirSync(join(team.env.TEAM_DATA_DIR, 'runs', 'r000000.removed'));
  await restartAfter(team, 2 * HOUR_MS);
  await team.until(() => folders(team).length === 0);
  await team.approve('Phase 2');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
});

test("SIGTERM ends a running command without waiting for it, and the log tells the run's story under its id", async () => {
  const team = await dispatched('2', {
    script: steps(
      bash('test -e build/seen || { mkdir build; touch build/seen; sleep 600; }'),
      write('src/total.js', TOTAL),
      finish(),
    ),
  });
  const run = join(team.env.TEAM_DATA_DIR, 'runs', team.runId());
  await team.until(() => readdirSync(run).some((name) => existsSync(join(run, name, 'files/tree/build/seen'))));
  await team.restart('SIGTERM');
  expect(await team.bots[0].exited).toEqual([0, null]);
  expect(logOf(team.bots[0]).at(-1).msg).toBe('team-dispatch has stopped');

  await team.approve('before_commit');
  await team.until(() => team.bot.output().includes('A run changed its status'));
  expect(team.model.requests[1].results[0].isError).toBe(false);
  // A stop may cut a post short, which is warned of.
  const WARNING = 40;
  const lines = team.bots
    .flatMap(logOf)
    .filter(({ level, msg }) => level !== WARNING && !msg.startsWith('team-dispatch'));
  expect(lines.map(({ run, msg, checkpoint, status }) => [run, msg, checkpoint ?? status])).toEqual(
    [
      ['A run was opened', undefined],
      ['A checkpoint was raised', 'before_subagent_dispatch'],
      ['A checkpoint was decided', 'before_subagent_dispatch'],
      ['An agent was dispatched', undefined],
      ['An agent returned', 'complete'],
      ['A checkpoint was raised', 'before_commit'],
      ['A checkpoint was decided', 'before_commit'],
      ['Code was pushed', undefined],
      ['A run changed its status', 'complete'],
    ].map((line) => [team.runId(), ...line]),
  );
});
