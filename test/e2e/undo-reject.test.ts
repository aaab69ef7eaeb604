// Rejections after which the agent continues. Those that stop the work are in send-back.test.ts.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { call, finish, say, steps } from '../../playground/model/steps.ts';
import { EVERYTHING } from '../support/mcp.ts';
import { bash, TOTAL, write } from '../support/shop.ts';
import { asks, latch, sendBack } from '../support/stories.ts';
import { dispatched } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);

/** The operator's proxy, on loopback, stands for the network. */
async function proxy() {
  const server = createServer((_, response) => response.end('rate')).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { env: { HTTP_PROXY: `http://127.0.0.1:${server.address().port}`, NO_PROXY: '127.0.0.1' } };
}

test.each([
  {
    name: 'before_mcp_call',
    step: call('mcp__demo__get-sum', { a: 20, b: 22 }),
    options: () => ({ repository: { mcp: { demo: EVERYTHING } } }),
    subject: 'mcp__demo__get-sum',
    result: 'is 42',
  },
  {
    name: 'before_network_access',
    step: bash('curl -fsS http://rates.example.com/today && echo " fetched"'),
    options: proxy,
    subject: 'rates.example.com',
    result: 'rate fetched',
  },
  {
    name: 'before_destructive_edit',
    step: bash('rm src/legacy.js && echo removed'),
    subject: 'src/legacy.js',
    result: /^removed$/m,
  },
  {
    name: 'before_migration',
    step: say('HITL_CHECKPOINT: before_migration'),
    subject: 'before_migration',
    result: 'was approved',
  },
])('undoing a rejection at $name tells the agent, and its next try is asked about', async (story) => {
  const { name, step, options, subject, result } = story;
  const undone = latch();
  const script = steps(step, undone.answer(addTotal), step, finish());
  const team = await dispatched('2', { ...(await options?.()), script });
  await team.reject(name);
  await asks(team, '2', 2);
  await team.press('Undo reject', name);
  await team.sees('The agents at work are told');
  undone.open();

  await team.approve(name);
  const { last } = await asks(team, '2', 3);
  expect(last).toContain('withdrew the rejection');
  expect(last).toContain(subject);
  expect((await asks(team, '2', 4)).last).toMatch(result);
  await team.checkpoint('before_commit');
});

test('a rejected waiver is undone after the agent has returned, and asked again on a reply', async () => {
  const team = await dispatched('2', { repository: { checks: ['false'] }, script: steps(addTotal, finish()) });
  await team.reject('waive_failing_check');
  await team.asked('Q1');
  await team.press('Undo reject', 'waive_failing_check');
  await team.sees(/No agent is at work.*reply if it asks a question/);
  await team.reply('Return it as it is');
  await team.approve('waive_failing_check');
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
});

test('a rejected deletion is undone at the push card, and asked again once the work is sent back', async () => {
  const remove = bash('rm src/legacy.js');
  const team = await dispatched('2', { script: steps(addTotal, remove, finish(), remove, finish()) });
  await team.reject('before_destructive_edit');
  await team.checkpoint('before_commit');
  await team.press('Undo reject', 'before_destructive_edit');
  await team.sees(/No agent is at work.*press Send back/);
  await sendBack(team, 'Remove it after all', 'before_commit');
  await team.approve('before_destructive_edit');
  await team.approve('Push 2 changed files');
  await team.pushed('team/plan', 'src/total.js');
  expect(team.remote.list('team/plan')).not.toContain('src/legacy.js');
});
