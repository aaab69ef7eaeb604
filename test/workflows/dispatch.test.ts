import { expect, test } from 'vitest';
import { startRun } from '../engine/harness.ts';

const dispatch = (query, more = {}) => startRun({ kind: 'dispatch', query, ...more });
const results = async (team) =>
  (await team.records()).flatMap(({ result }) => (result ? `${result.phaseId} ${result.status}` : []));

test('one approval runs the phases one after another', async () => {
  const team = await dispatch('1-2');
  await team.choose('approve');
  expect(await team.working()).toEqual(['1']);
  await team.agentReturns();
  expect(await team.working()).toEqual(['2']);
  await team.agentReturns();
  expect(await results(team)).toEqual(['1 complete', '2 complete']);
  expect(await team.notices()).toEqual([{ kind: 'phases-done', unfinished: [], notStarted: [] }]);
  expect(await team.checkpoints()).toHaveLength(1);
});

test('an edited spec is shown again under a new heading, and the next phase is only offered', async () => {
  const team = await dispatch('1');
  const [{ spec }] = (await team.run()).flow.proposals;
  await team.choose('edit', { spec: { ...spec, goal: 'Add subtotals' } });
  expect((await team.run()).origin.title).toBe('Phase 1: Add subtotals');
  expect(await team.working()).toEqual([]);
  await team.choose('approve');
  await team.agentReturns();
  expect(await team.run()).toMatchObject({ state: { status: 'complete' }, flow: { next: { id: '2' } } });
  expect(await team.dispatches()).toHaveLength(1);
});

test('an agent that has spent its budget is recorded as partial, and continues on a grant', async () => {
  const team = await dispatch('1');
  await team.choose('approve');
  await team.agentReturns({ status: 'partial' }, 'budget');
  expect(await results(team)).toEqual(['1 partial']);
  expect((await team.openCards())[0].request.payload.offers).toEqual(['grant']);
  await team.choose('grant');
  expect(await team.working()).toEqual(['1']);
});

test.each([
  ['approve', 'complete', undefined],
  ['reject', 'live', 'open_questions'],
  ['escalate', 'live', 'result_review'],
])('under auto-approve, the reviewer says %s and the run is %s', async (decision, status, checkpoint) => {
  const team = await dispatch('1', { autoApprove: true });
  await team.choose('approve');
  await team.agentReturns();
  expect(await team.working()).toEqual(['1-review']);
  expect(await results(team)).toEqual([]);
  await team.agentReturns({ decision, reason: 'I have read it.' });
  expect((await team.run()).state.status).toBe(status);
  expect((await team.openCards())[0]?.request.name).toBe(checkpoint);
});

test('each rejection of one return is recorded once', async () => {
  const team = await dispatch('1', { autoApprove: true });
  await team.choose('approve');
  await team.agentReturns();
  await team.agentReturns({ decision: 'reject', reason: 'It does not add up.' });
  await team.choose('push');
  await team.choose('reject');
  await team.reconcile();
  expect((await team.records()).flatMap(({ part }) => part?.title ?? [])).toEqual(['Review', 'Rejected']);
});
