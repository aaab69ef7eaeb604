// What every pass does for every dispatch, whatever stage the run is in.

import type { Ask } from '../../store/checkpoints.ts';
import { type Dispatch, saveDispatch } from '../../store/dispatches.ts';
import { joinLine } from '../../store/line.ts';
import { getPost, post, touchCard } from '../../store/posts.ts';
import type { Pass } from '../pass.ts';
import { entry, returns, returnsInOrder } from '../push/entries.ts';
import { recordSteering } from '../thread/remarks.ts';
import type { Returned } from './dispatch.ts';
import { askInThread } from './go-on.ts';

export async function tendDispatches(pass: Pass): Promise<void> {
  const { status } = pass.run;
  for (const dispatch of pass.dispatches.values()) {
    const { state } = dispatch;
    if (state.at === 'returned') await report(pass, { dispatch, outcome: state.outcome });
    if (state.at === 'held' && (status === 'live' || status === 'failed')) await relay(pass, dispatch, state);
  }
  const settled = returnsInOrder(pass).filter((returned) => !awaitsDecision(pass, returned));
  await pass.record(settled.map((returned) => entry(pass, returned)));
  await recordSteering(pass);
  if (status === 'cancelled') return;
  for (const returned of returns(pass)) {
    const { status, open_questions: questions } = returned.outcome.result;
    if (status !== 'complete' || questions.length === 0) continue;
    const situation = `${returned.dispatch.assignment.agent} is done, and left questions.`;
    await askInThread(pass, returned, { reply: 'record', situation, questions, offers: [] });
  }
}

/** Beside a plan, `complete` is written only with the push of its code, or once the result has been accepted. */
function awaitsDecision({ run }: Pass, { dispatch, outcome }: Returned): boolean {
  const { flow } = run.state;
  if (outcome.result.status !== 'complete' || flow.kind !== 'phases') return false;
  const { phase_id } = dispatch.assignment.spec;
  const isPhase = flow.proposals.some(({ spec, drafts }) => spec.phase_id === phase_id && drafts !== 'spec');
  return isPhase || outcome.changedFiles > 0;
}

async function report(pass: Pass, { dispatch, outcome }: Returned): Promise<void> {
  const { agent, spec } = dispatch.assignment;
  const key = `dispatch:${spec.phase_id}:${outcome.n}`;
  const posted = (await getPost(pass.engine.store.db, pass.run.id, key))?.content;
  if (posted?.kind === 'dispatch' && posted.outcome) return;
  await pass.write(async (tx) => {
    await post(tx, pass.run, key, { kind: 'dispatch', agent, spec, outcome }, 'urgent');
    const { status } = outcome.result;
    tx.log(pass.run.id, 'An agent returned', { dispatch: dispatch.id, status, usd: dispatch.usd });
    await touchCard(tx, pass.run, 'urgent');
  });
}

/** Puts a held agent's checkpoint to people, and lets it go on once they have decided. */
async function relay(pass: Pass, dispatch: Dispatch, { ask, since }: { ask: Ask; since?: number }): Promise<void> {
  const { shown, key } = ask;
  if (shown.kind === 'trouble' && shown.cause === 'model' && pass.run.state.flow.kind === 'pipeline') {
    if (pass.run.status === 'live') await pass.stop(shown.reason);
  }
  // A Retry serves for one attempt of one dispatch, whose epoch rises with each.
  const asked = shown.kind === 'trouble' ? `${key}:${dispatch.id}:${dispatch.epoch}` : key;
  // The fault may also have stopped the pass that would have put up this card. The Retry for that serves here too.
  const retried = pass.checkpoints
    .map(({ decision }) => decision)
    .find((other) => shown.kind === 'trouble' && since !== undefined && other?.choice === 'retry' && other.at > since);
  const decision = retried ?? (await pass.ask(asked, () => ask));
  if (!decision) return;
  if (shown.kind === 'spending' && decision.choice === 'reject') {
    await pass.stop(`${decision.by.name} stopped the run at its spending cap`);
  }
  const working: Dispatch = { ...dispatch, state: { at: 'working' } };
  await pass.write(async (tx) => {
    await saveDispatch(tx, working);
    await joinLine(tx, dispatch);
  });
  pass.dispatches.set(dispatch.assignment.spec.phase_id, working);
}
