import pino from 'pino';
import { expect, test } from 'vitest';
import { finish, steps } from '../../playground/model/steps.ts';
import { openStore } from '../../src/config/storage.ts';
import { addToInbox } from '../../src/slack/incoming/inbox.ts';
import { addsTotal, TOTAL, write } from '../support/shop.ts';
import { dispatched } from '../support/team.ts';

test('a follow-up works on the earlier branch, with its notes on the card and before the agent', async () => {
  const documents = steps(write('docs/total.md', 'Totals are in cents.\n'), finish({ summary: 'Wrote it down.' }));
  const team = await dispatched('2', { script: (turn) => (turn.phaseId === '2' ? addsTotal : documents) });
  await team.approve('before_commit');
  await team.offered('Dispatch next phase');
  const first = team.runId();

  /** Leaves requests in the inbox, as Slack's listeners do. */
  async function ask(...requests) {
    await team.bot.stop();
    const store = await openStore(
      { dataDir: team.env.TEAM_DATA_DIR, databaseUrl: team.env.DATABASE_URL },
      pino({ level: 'silent' }),
    );
    const sender = { channel: team.slack.channels.main, user: team.slack.users.member };
    for (const fields of requests) {
      const request = {
        kind: 'follow-up',
        autoApprove: false,
        goal: 'Document it',
        doneWhen: [],
        notes: [],
        ...fields,
      };
      const item = { ...sender, kind: 'command', command: { name: 'start', request } };
      await store.transaction((tx) => addToInbox(tx, JSON.stringify(request), item));
    }
    await store.close();
    await team.start();
  }

  const notes = [{ title: 'A comment', text: 'Name the unit, <!channel>' }];
  await ask(
    { of: 'rnone' },
    { of: first, goal: ' ' },
    { of: first, doneWhen: ['`test -f docs/total.md` exits 0'], notes },
  );
  await team.sees('no run rnone to follow up on');
  await team.sees('A follow-up needs a goal');
  const card = team.slack.textOf(await team.approve('before_subagent_dispatch'));
  expect(card).toContain(`${first}-followup-1`);
  expect(card).toMatch(/A comment[\s\S]*Name the unit/);
  expect(card).toContain('node test/total.js');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'docs/total.md');
  expect(JSON.stringify(team.model.requests.at(-1).body.messages[0])).toContain('Name the unit, <!channel>');
  expect(team.remote.read('team/plan', 'src/total.js')).toBe(TOTAL);
  expect(team.remote.read('team/plan', 'progress.md')).toContain(`### Phase ${first}-followup-1 Result`);
  await team.ends();
  expect(team.slack.textOf(team.card())).not.toContain('Next open phase');

  await ask({ of: team.runId() }, { of: first });
  await team.sees(`${first}-followup-3`);
  await team.sees(`${first}-followup-2`);
});
