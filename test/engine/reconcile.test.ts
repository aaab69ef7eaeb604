import { expect, test } from 'vitest';
import { checkpointKey } from '../../src/domain/checkpoint-key.ts';
import { asProse } from '../../src/domain/event.ts';
import { cancelRun, resumeRun } from '../../src/engine/commands/cancel.ts';
import { decide } from '../../src/engine/commands/decide.ts';
import { undoRejection } from '../../src/engine/commands/undo.ts';
import { rejected, waiting } from '../../src/engine/result.ts';
import { askWorkflow } from '../../src/workflows/ask/workflow.ts';
import { member } from '../store/rows.ts';
import { colleague, startRun } from './harness.ts';

/** A run of a workflow that the engine has never seen, apart from the shape of its state. */
const runOf = (advance, { hooks, ...options } = {}) => {
  const whileLive = (ctx) => (ctx.run.state.status === 'live' ? advance(ctx) : waiting());
  const workflow = { ...askWorkflow, advance: async (ctx) => whileLive(ctx), ...hooks };
  return startRun({ kind: 'ask', question: 'Why?' }, { workflows: [workflow], ...options });
};

const card = (name) => ({ name, payload: { kind: 'result', summary: name, checks: [], warnings: [] } });
const keyOf = (name) => checkpointKey.custom(name, 0, 0);

async function approveOnce(ctx) {
  const asked = await ctx.checkpoints.ask(keyOf('go'), () => card('go'));
  if (asked.kind !== 'done') return asked;
  if (asked.value.choice === 'reject') return rejected({ kind: 'rejected-by', by: asked.value.by.name, what: 'work' });
  return ctx.update({ state: { status: 'complete' } });
}

const cancel = (team, discard = false) =>
  team.command((tx) => cancelRun(team.engine, tx, team.id, { reason: asProse('Enough'), discard }));
const resume = (team) => team.command((tx) => resumeRun(team.engine, tx, team.id, member));
const statuses = async (team) => (await team.checkpoints()).map(({ request, status }) => `${request.name} ${status}`);

test('a key is asked once however often the run is reconciled, and only the first decision counts', async () => {
  const team = await runOf(approveOnce);
  await team.reconcile();
  const [{ id }] = await team.checkpoints();
  expect(await statuses(team)).toEqual(['go open']);
  await team.choose('approve');
  const second = await team.command((tx) => decide(team.engine, tx, id, { choice: 'reject', by: colleague, at: 1 }));
  expect(second.reason).toEqual({ kind: 'already-decided', by: 'member', choice: 'approve' });
  expect((await team.run()).state).toEqual({ status: 'complete' });
});

test('a card that the workflow no longer asks for is out of date', async () => {
  let name = 'old';
  const team = await runOf((ctx) => ctx.checkpoints.ask(keyOf(name), () => card(name)));
  name = 'new';
  await team.reconcile();
  expect(await statuses(team)).toEqual(['old outdated', 'new open']);
});

test('a step that waits on a checkpoint has it raised, and leaves the run idle', async () => {
  const team = await runOf(async (ctx) => {
    await ctx.setActivity({ kind: 'checking', command: 'npm test' });
    return waiting({ key: keyOf('host'), ...card('host') });
  });
  expect(await statuses(team)).toEqual(['host open']);
  expect((await team.run()).state).toEqual({ status: 'live' });
});

test('a rejected step cancels the run, and Undo asks again', async () => {
  const team = await runOf(approveOnce);
  await team.choose('reject');
  expect((await team.run()).state).toMatchObject({ status: 'cancelled', reason: { kind: 'rejected-by' } });
  const [{ id }] = await team.checkpoints();
  await team.command((tx) => undoRejection(team.engine, tx, id, member));
  expect((await team.run()).state.status).toBe('live');
  expect(await statuses(team)).toEqual(['go decided', 'go open']);
});

test('an error becomes a Retry card, which comes back until the step works', async () => {
  let failures = 2;
  const team = await runOf((ctx) => {
    if (failures-- > 0) throw new Error('No luck');
    return ctx.update({ state: { status: 'complete' } });
  });
  expect((await team.openCards())[0].request.payload.reason).toEqual({ kind: 'unexpected-error', message: 'No luck' });
  await team.choose('retry');
  expect(await statuses(team)).toEqual(['retry decided', 'retry open']);
  await team.choose('retry');
  expect((await team.run()).state.status).toBe('complete');
});

test("cancel closes the cards and resume asks again, each through the workflow's hook", async () => {
  const calls = [];
  const hooks = {
    onCancel: (flow, reason) => calls.push(reason) && flow,
    onResume: (flow, by) => calls.push(by.name) && { ok: true, flow },
  };
  const team = await runOf(approveOnce, { hooks });
  await cancel(team);
  expect(await statuses(team)).toEqual(['go outdated']);
  await resume(team);
  expect(await statuses(team)).toEqual(['go outdated', 'go open']);
  expect(calls).toEqual(['Enough', 'member']);
  expect((await team.notices()).map(({ kind }) => kind)).toEqual(['run-cancelled', 'run-resumed']);
  await cancel(team, true);
  expect((await resume(team)).reason.kind).toBe('run-discarded');
});

test('a cancel during a push waits for it, and stops what would come after', async () => {
  const steps = [];
  let during: (() => Promise<{ note: { kind: string } }>) | undefined;
  const team = await runOf(async (ctx) => {
    if (!during) return waiting();
    steps.push('push');
    await ctx.update({ state: { status: 'live', pushing: true } });
    steps.push((await during()).note.kind);
    return ctx.update({ state: { status: 'live' }, code: { pushed: { commit: 'b' } } });
  });
  const cancellation = { reason: asProse('Enough'), discard: false };
  during = () => team.engine.store.transaction((tx) => cancelRun(team.engine, tx, team.id, cancellation));
  await team.reconcile();
  expect(steps).toEqual(['push', 'cancel-waits-for-push']);
  expect(await team.run()).toMatchObject({ state: { status: 'cancelled' }, code: { pushed: { commit: 'b' } } });
});

test.each([
  ['a person', { requester: member }],
  ['an automation', { source: { kind: 'automation', id: 'nightly', owner: member } }],
])('where another must approve, the person behind the run of %s cannot', async (_, by) => {
  const team = await runOf(approveOnce, { approvals: { otherThanRequester: true }, by });
  expect((await team.choose('approve')).reason).toEqual({ kind: 'needs-other-approver' });
  expect((await team.choose('grant', { by: colleague })).reason.kind).toBe('choice-not-offered');
  expect(await team.choose('approve', { by: colleague })).toEqual({ ok: true });
});
