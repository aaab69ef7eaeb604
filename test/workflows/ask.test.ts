import { expect, test } from 'vitest';
import { answerQuestion } from '../../src/engine/commands/decide.ts';
import { prepareRun } from '../../src/engine/commands/open.ts';
import { startRun } from '../engine/harness.ts';
import { member } from '../store/rows.ts';

const ask = (question = 'Which unit are prices in?') => startRun({ kind: 'ask', question });

test('the answer ends the run, and not even a reply to its agent leaves a record', async () => {
  const team = await ask();
  expect(await team.working()).toEqual([]);
  await team.choose('approve');
  await team.agentReturns({ status: 'blocked', open_questions: ['Net or gross?'] });
  await team.command((tx) => answerQuestion(team.engine, tx, team.id, member, 'Net'));
  await team.agentReturns({ summary: 'Cents.' });
  expect((await team.run()).state.status).toBe('complete');
  expect(await team.notices()).toEqual([{ kind: 'answer', agent: 'answerer', text: 'Cents.' }]);
  expect(await team.records()).toEqual([]);
});

test('a rejected question starts no agent, and cannot be followed up onto the base branch', async () => {
  const team = await ask();
  await team.choose('reject');
  expect((await team.run()).state.status).toBe('rejected');
  expect(await team.dispatches()).toEqual([]);
  const followUp = { kind: 'follow-up', of: team.id, goal: 'Change it', doneWhen: [], notes: [], autoApprove: false };
  const prepared = await prepareRun(team.engine, { channel: 'C1', repository: 'shop', requester: member }, followUp);
  expect(prepared.reason.kind).toBe('nothing-to-follow-up');
});

test('a question of several lines reaches the agent whole', async () => {
  const question = `Why does this fail?\n${'  at total()\n'.repeat(100)}Thanks`;
  const team = await ask(question);
  await team.choose('approve');
  expect((await team.dispatches())[0].assignment.notes.map(({ text }) => text)).toEqual([question]);
});
