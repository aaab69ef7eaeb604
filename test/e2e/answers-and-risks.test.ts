import { expect, test } from 'vitest';
import { finish, say, steps } from '../../playground/model/steps.ts';
import { openGitHub } from '../support/github.ts';
import { hostOn } from '../support/hosted.ts';
import { runScript, TOTAL, task, write } from '../support/shop.ts';
import { asks, latch, requestsOf } from '../support/stories.ts';
import { dispatched, startTeam } from '../support/team.ts';

const addTotal = write('src/total.js', TOTAL);
const heardBy = (team, name) => JSON.stringify(requestsOf(team, name).at(-1).body.messages);

test("an answer to the planner's question reaches the analyst at work, later agents and the next cards", async () => {
  const tasks = [task('a')];
  const analyst = latch();
  const team = await startTeam({
    script: runScript(tasks, {
      plan: finish({ tasks, questions: ['Round up or down?'] }),
      prd: analyst.answer((turn) =>
        finish({ acceptance: [/Always down/.test(turn.last) ? 'Rounds down' : 'Rounds up'] }),
      ),
    }),
  });
  await team.slack.command('run Round the totals');
  await team.approve('before_subagent_dispatch');
  await Promise.all([team.asked('Q1'), asks(team, 'prd')]);
  await team.reply('Always down');
  await team.sees('Answered by');
  analyst.open();
  const answer = /Round up or down\?.*Always down/;
  expect(team.slack.textOf(await team.approve('before_subagent_dispatch'))).toMatch(answer);
  const card = team.slack.textOf(await team.approve('before_commit'));
  expect(card).toMatch(answer);
  expect(card).not.toContain('after the agents had finished');
  for (const name of ['prd', 'task-a', 'verify-1']) expect(heardBy(team, name), name).toMatch(answer);
  expect(requestsOf(team, 'verify-1')[0].spec.done_when).toContain('Rounds down');
  await team.reaches('complete');
  expect(team.record('progress.md').match(/From .*Always down/g)).toHaveLength(1);
});

test("a worker's answer is told to it once, and to the verifier", async () => {
  const worker = steps(finish({ status: 'blocked', questions: ['Which word?'] }), write('a.txt', 'Hi\n'), finish());
  const team = await startTeam({ script: runScript([task('a')], { 'task-a': worker }) });
  await team.slack.command('run Greet');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  await team.asked('Q1');
  await team.reply('Howdy');
  await team.checkpoint('before_commit');
  for (const name of ['task-a', 'verify-1']) expect(heardBy(team, name).match(/Howdy/g), name).toHaveLength(1);
});

test('an answer that no agent can hear any more is added to the open push card, with a warning', async () => {
  const team = await dispatched('2', { script: steps(addTotal, finish({ questions: ['In cents?'] })) });
  await Promise.all([team.asked('Q1'), team.checkpoint('before_commit')]);
  await team.reply('In euros');
  await team.sees(/before_commit[\s\S]*In cents\?.*In euros.*after the agents had finished/);
  await team.approve('before_commit');
  await team.pushed('team/plan', 'src/total.js');
});

test("the workers' risks are on the push card and in the pull request, as text", async () => {
  const risky = (id, risk) => steps(write(`${id}.txt`, 'x\n'), finish({ risks: [risk] }));
  const roles = { 'task-a': risky('a', 'Old invoices change'), 'task-b': risky('b', 'Tell @everyone <!here>') };
  const team = await startTeam({ script: runScript([task('a'), task('b')], roles), repository: {}, start: false });
  const github = await openGitHub(team.remote.dir);
  hostOn(team, github, {});
  await team.start();
  await team.slack.command('run Write two files');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  expect(team.slack.textOf(await team.approve('before_commit'))).toMatch(/Risks[\s\S]*Old invoices change[\s\S]*Tell/);
  const { body } = await team.until(() => github.repository.pulls[0]);
  expect(body).toMatch(/\*\*Risks\*\*\n\n- Old invoices change\n- Tell/);
  expect(body).not.toContain('@everyone');
});

test('risks that come after an early approval of the push are put to a person', async () => {
  const script = steps(addTotal, say('HITL_CHECKPOINT: before_commit'), finish({ risks: ['Old invoices change'] }));
  const team = await dispatched('2', { script });
  await team.approve('before_commit');
  expect(team.slack.textOf(await team.approve('before_commit'))).toContain('Old invoices change');
  await team.pushed('team/plan', 'src/total.js');
});

test('a refused worker waits for Retry, which starts it afresh and costs no fix round', async () => {
  const refusal = { category: 'cyber', explanation: 'It looks like malware.' };
  const worker = (turn) =>
    /sonnet/.test(turn.body.model) ? { stop: 'refusal', refusal } : steps(write('a.txt', 'x\n'), finish());
  const team = await startTeam({ script: runScript([task('a')], { 'task-a': worker }) });
  await team.slack.command('run Greet');
  await team.approve('before_subagent_dispatch');
  await team.approve('before_subagent_dispatch');
  expect(team.slack.textOf(await team.press('Retry'))).toContain('It looks like malware.');
  await team.approve('before_commit');
  expect((await team.reaches('complete')).fix_loop.attempt).toBe(0);
});
