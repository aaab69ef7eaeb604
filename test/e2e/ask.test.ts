import { expect, test } from 'vitest';
import { call, finish, steps } from '../../playground/model/steps.ts';
import { bash } from '../support/shop.ts';
import { rests } from '../support/store.ts';
import { asks, latch, started } from '../support/stories.ts';
import { startTeam } from '../support/team.ts';

const lines = (count) => Array.from({ length: count }, (_, i) => `Fact ${i + 1}: prices are in cents.`).join('\n');

async function asked(question, script, options) {
  const team = await startTeam({ script, ...options });
  await team.slack.command(`ask ${question}`);
  await team.approve('before_subagent_dispatch');
  return team;
}

test('a question takes one click and one agent, is answered in full in its thread, and leaves no branch', async () => {
  const answer = `${lines(200)}\nTell <!channel>.`;
  const team = await startTeam({
    script: steps(
      call('Read', { file_path: 'findings.md' }),
      bash('rm src/legacy.js && echo scratch > notes.txt'),
      finish({ summary: answer }),
    ),
  });
  const { slack, remote } = team;
  const refs = remote.git('for-each-ref');
  await slack.command('ask Which unit are prices in?');
  expect(slack.textOf(await team.checkpoint('before_subagent_dispatch'))).toContain('Which unit are prices in?');
  expect(team.model.requests).toEqual([]);
  await team.approve('before_subagent_dispatch');

  const post = await team.ends();
  expect(slack.textOf(post)).toContain(answer);
  expect(slack.mentionsOf(post).notified).toEqual([slack.users.member]);
  expect(started(team)).toEqual(['ask']);
  expect(team.model.requests[0].first).toContain('Which unit are prices in?');
  expect(team.model.requests[1].results[0].content).toContain('Prices are in cents.');
  await rests(team);
  expect(slack.messages.filter((message) => slack.textOf(message).includes('Fact 2:'))).toEqual([post]);
  expect(slack.buttonsOf(team.card())).toEqual([]);
  expect(slack.textOf(team.card())).not.toContain('team/');
  expect(remote.git('for-each-ref')).toBe(refs);
});

test('an answer that is too long for a message is whole in a file, and has no follow-up', async () => {
  const team = await asked('Tell me all about prices', finish({ summary: lines(2000) }));
  await team.ends();
  const file = await team.until(() => team.slack.files.find(({ name }) => name === 'answer.md'));
  expect(file).toMatchObject({ content: lines(2000), thread_ts: team.card().ts });

  await team.reply('@team-dispatch now change them to euros');
  await team.until(() => team.slack.messages.some(({ ephemeralTo }) => ephemeralTo));
  expect(team.cards()).toHaveLength(1);
  expect(team.remote.branches()).toEqual(['main']);
});

test('a question can be cancelled and resumed, and its agent can ask back, with nothing pushed', async () => {
  const slow = latch();
  const asksBack = finish({ status: 'blocked', questions: ['Net or gross?'] });
  const team = await asked(
    'How are totals made?',
    steps(slow.answer(asksBack), finish({ summary: 'By adding lines.' })),
  );
  await asks(team, 'ask');
  await team.press('Cancel');
  await team.press('Resume');
  slow.open();
  await team.asked('Q1');
  await team.reply('Net');
  await team.sees('By adding lines.');
  await rests(team);
  expect(team.model.requests.at(-1).last).toContain('Net');
  expect(team.remote.branches()).toEqual(['main']);
});

test('where setup fails, the agent is told so, and still answers', async () => {
  const repository = { setup: ['echo no $((6 * 7)) registry; exit 1'] };
  const team = await asked('Why does the install fail?', finish({ summary: 'The registry is down.' }), { repository });
  expect(team.slack.textOf(await team.ends())).toContain('The registry is down.');
  expect(JSON.stringify(team.model.requests[0].body.messages)).toContain('no 42 registry');
});
