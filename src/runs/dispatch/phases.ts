// `/team dispatch`: the phases of a plan, one after another, each through the eight steps of a dispatch.
import { notices } from '../../agent/prompts/notices.ts';
import { selectPhases } from '../../plan/resolve.ts';
import { agentCheckpoints } from '../../plan/spec.ts';
import type { Phases } from '../../store/runs.ts';
import { checksOf } from '../checks/checks.ts';
import { Refusal } from '../errors.ts';
import type { Pass } from '../pass.ts';
import { entry, part, unpushedEntries } from '../push/entries.ts';
import { type Shipment, ship } from '../push/ship.ts';
import { followBase } from '../repository/base-branch.ts';
import { filesAt } from '../repository/files.ts';
import { readPhases } from '../repository/plan.ts';
import { dispatch, type Returned, returnOf } from './dispatch.ts';
import { amend, askAboutPhases, prepareWorkspace, takeDraft } from './first-card.ts';
import { askHowToGoOn, askInThread, completed, goOn, questionKey } from './go-on.ts';
import { merge } from './merge.ts';
import { isByReviewer, type Verdict } from './review.ts';

/** True when the run has moved, so that there may be more to do. */
export async function advancePhases(pass: Pass, flow: Phases): Promise<boolean> {
  if (pass.run.status !== 'live') return false;

  // 1 to 3. Resolve the phase, pick its agent, build its spec: commands/open.ts has done these.
  const phase = flow.proposals[flow.current];
  if (!phase) return finish(pass, flow);

  // 4. Ask.
  const decision = await askAboutPhases(pass, flow, phase);
  if (!decision) return prepareWorkspace(pass, phase);
  if (decision.choice !== 'approve') return amend(pass, flow, phase, decision);

  // 5 and 6. Run the agent; its worker validates the return and runs the checks.
  if (flow.current > 0 && !pass.dispatches.has(phase.spec.phase_id)) await catchUp(pass);
  const returned = await dispatch(pass, phase);
  if (phase.drafts === 'spec') return takeDraft(pass, flow, await completed(pass, returned));
  if (!returned) return false;
  const { result, changedFiles } = returned.outcome;
  const unfinished = result.status !== 'complete';
  if (unfinished && (await askHowToGoOn(pass, returned, changedFiles > 0 ? ['push'] : [])) !== 'push') return false;

  // 7 and 8. Record the result and push it, once a person or the reviewer has decided on it.
  if (!(await merge(pass, returned))) return false;
  const shipped = await ship(pass, shipment(pass, flow, returned));
  return typeof shipped === 'object' ? sendBack(pass, returned, shipped.rejected) : shipped === 'moved';
}

/** A later phase builds on what has been pushed, and on the base as it is now. */
async function catchUp(pass: Pass): Promise<void> {
  await followBase(pass);
  const { baseBranch: base, branch } = pass.run.origin;
  const start = await pass.repo.start({ base, branch });
  await pass.update({ state: { start, head: start.commit } });
}

function shipment(pass: Pass, flow: Phases, returned: Returned): Shipment {
  const { agent, spec } = returned.dispatch.assignment;
  const { status, summary } = returned.outcome.result;
  const raised = pass.checkpoints
    .filter(({ ask }) => ask.about?.spec.phase_id === spec.phase_id)
    .map(({ ask }) => ask.name);
  const skipped = agentCheckpoints(spec).filter((name) => !raised.includes(name));
  return {
    returned,
    about: { agent, spec },
    summary,
    warnings: [
      ...(status === 'complete' ? [] : [`This work is ${status}, not complete.`]),
      ...skipped.map((name) => `The agent never stopped at ${name}, which its spec names.`),
    ],
    checks: checksOf(returned.dispatch),
    // Later phases would build on unfinished work, so they are left for another dispatch.
    ending: () => ({
      state: { flow: { ...flow, current: status === 'complete' ? flow.current + 1 : flow.proposals.length } },
    }),
  };
}

/** Rejected work is recorded as blocked and kept, until it is sent back or a person asks to see it again. */
async function sendBack(pass: Pass, returned: Returned, verdict: Verdict): Promise<boolean> {
  const reason = isByReviewer(verdict) ? `The reviewer rejected this work: ${verdict.reason}` : `${verdict.reason}.`;
  await pass.record([entry(pass, returned, 'blocked'), ...verdict.parts.map((added) => part(pass, returned, added))]);
  await pass.record(unpushedEntries(pass, reason));
  let request = verdict.changes === undefined ? undefined : { by: verdict.by, text: verdict.changes };
  if (!request) {
    const situation = `${reason} No code was pushed, and the work is kept.`;
    const offers = isByReviewer(verdict) ? ['push' as const] : [];
    const decision = await askInThread(pass, returned, { reply: 'revise', situation, questions: [], offers });
    if (!decision) return false;
    if (!('text' in decision)) {
      await pass.write((tx) => pass.release(tx, questionKey(pass, returned, 'revise')));
      return true;
    }
    request = decision;
  }
  const text = [request.text, isByReviewer(verdict) && reason, verdict.obstacle].filter(Boolean).join('\n\n');
  const asked = [verdict.key, questionKey(pass, returned, 'record')];
  await goOn(pass, returned, notices.sentBack(request.by.name, text), { more: (tx) => pass.release(tx, ...asked) });
  return true;
}

async function finish(pass: Pass, flow: Phases): Promise<boolean> {
  const { origin, state } = pass.run;
  const next = origin.request.kind === 'follow-up' ? undefined : await nextOpenPhase(pass, flow);
  const left = flow.proposals.map(({ spec }) => spec.phase_id).filter((id) => !pass.dispatches.has(id));
  const unfinished = flow.proposals.flatMap(({ spec: { phase_id } }) => {
    const status = returnOf(pass, phase_id)?.outcome.result.status ?? 'complete';
    return status === 'complete' ? [] : `Phase ${phase_id} is still ${status}.`;
  });
  const ending = [...unfinished, ...(left.length > 0 ? [`Not started: ${left.join(', ')}.`] : [])].join(' ') || 'Done.';
  const where = state.pushed ? `The work is on ${origin.branch}.` : 'There was no code to push.';
  await pass.update({ status: 'complete', state: { flow: { ...flow, next } }, notice: `${ending} ${where}` });
  return true;
}

/** It is offered, and never started. */
async function nextOpenPhase(pass: Pass, flow: Phases): Promise<Phases['next']> {
  const { origin, state } = pass.run;
  // People may have removed the plan meanwhile, which takes nothing from the work that is done.
  const plan = await readPhases(await filesAt(pass.repo, state.head), origin.planPath).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
  });
  if (!plan) return undefined;
  const finished = flow.proposals.map(({ spec }) => spec.phase_id);
  const done = finished.filter((id) => returnOf(pass, id)?.outcome.result.status === 'complete');
  const open = selectPhases(plan.phases, 'next', (phase) => plan.isDone(phase) || done.includes(phase.id));
  return open.ok ? open.phases.map(({ id, title }) => ({ id, title }))[0] : undefined;
}
