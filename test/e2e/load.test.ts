import { expect, test } from 'vitest';
import { finish } from '../../playground/model/steps.ts';
import { latch } from '../support/stories.ts';
import { startTeam } from '../support/team.ts';

const phases = (count) => Array.from({ length: count }, (_, i) => i + 1);
const files = {
  'task_plan.md': phases(12)
    .map((n) => `### Phase ${n}: Step ${n}\n- [ ] Look\n`)
    .join('\n'),
};

test("a burst of commands keeps within Slack's rates and the limit on runs, and those whose cards are far off are told so", async () => {
  const team = await startTeam({ files, rateScale: 1, config: { limits: { open_runs: 8 } } });
  const { slack } = team;
  const posting = slack.hold('chat.postMessage');
  await Promise.all(phases(10).map((n) => slack.command(`dispatch ${n}`)));
  const told = () => slack.messages.filter(({ ephemeralTo }) => ephemeralTo).map(slack.textOf);
  await team.until(() => told().length >= 5);
  expect(
    told()
      .map((text) => /\d (cards are ahead|runs are open)/.exec(text)?.[0])
      .sort(),
  ).toEqual([...[5, 6, 7].map((ahead) => `${ahead} cards are ahead`), ...Array(2).fill('8 runs are open')]);
  posting.release();
  await team.until(() => team.cards().length === 8);
  expect(slack.calls.filter(({ error }) => error)).toEqual([]);
});

test('the surplus waits with its place shown, also through a restart, and channels take turns', async () => {
  const gate = latch();
  const team = await startTeam({ files, script: gate.answer(finish()), config: { limits: { agents: 1 } } });
  const { slack } = team;
  const cardOf = (n) => team.cards().find(({ text }) => text.startsWith(`Phase ${n}:`));
  for (const n of phases(6)) {
    await slack.command(`dispatch ${n}`, { channel: n === 6 ? slack.channels.second : slack.channels.main });
    await team.approve(`Phase ${n}:`);
    await team.until(() =>
      n === 1 ? team.model.requests.length : team.bot.output().split('was dispatched').length > n,
    );
  }
  await team.until(() => slack.textOf(cardOf(2)).includes('number 1 in line'));
  await team.until(() => slack.textOf(cardOf(6)).includes('number 3 in line'));
  await slack.command(`status ${team.runId(cardOf(5))}`);
  await team.sees('number 5 in line');

  await team.restart('SIGTERM');
  gate.open();
  await team.until(() => team.cards().every(({ text }) => text.includes('Complete')));
  expect(team.model.requests.map(({ phaseId }) => phaseId).join('')).toBe('1123645');
});
