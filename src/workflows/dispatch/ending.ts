// How a phase ends, pushed or sent back, and how the last one ends the run.

import { notices } from '../../agent/prompts/notices.ts';
import type { Notice, StopReason, Warning } from '../../domain/event.ts';
import type { Phases } from '../../domain/flow.ts';
import type { Needs } from '../../engine/context.ts';
import { Refusal } from '../../engine/errors.ts';
import { filesAt } from '../../engine/repository/files.ts';
import { type Done, done, type StepResult } from '../../engine/result.ts';
import { sentence } from '../../plan/format.ts';
import type { ProgressRecord } from '../../plan/progress.ts';
import { selectPhases } from '../../plan/resolve.ts';
import { agentCheckpoints } from '../../plan/spec.ts';
import { checksOf } from '../../steps/checks/checks.ts';
import type { DispatchContext } from '../../steps/dispatch/dispatch.ts';
import { askAboutReturn, type Question, questionKey } from '../../steps/dispatch/questions.ts';
import { resumeAgent } from '../../steps/dispatch/resume.ts';
import type { Shipment, WorkRejected } from '../../steps/push/ship.ts';
import { partRecord, type RecordContext, resultRecord, unrecordedReturns } from '../../steps/records/entries.ts';
import { type Returned, resolversOf, returnOf, returnsOf, risksIn } from '../../steps/returns.ts';
import type { Tx } from '../../store/store.ts';
import { readPhases } from './plan.ts';

/** Beside a plan, `complete` is written only with the push of its code, or once the result has been accepted. */
export function awaitsDecision(flow: Phases, { dispatch, outcome }: Returned): boolean {
  const { phase_id } = dispatch.assignment.spec;
  const isPhase = flow.proposals.some(({ spec, drafts }) => spec.phase_id === phase_id && drafts !== 'spec');
  return outcome.result.status === 'complete' && (isPhase || outcome.changedFiles > 0);
}

export function phaseShipment(ctx: Needs<'dispatches' | 'checkpoints'>, flow: Phases, returned: Returned): Shipment {
  const { agent, spec } = returned.dispatch.assignment;
  const { status, summary, title } = returned.outcome.result;
  const raised = ctx.checkpoints.all
    .filter(({ request }) => request.about?.spec.phase_id === spec.phase_id)
    .map(({ request }) => request.name);
  const warnings = agentCheckpoints(spec)
    .filter((name) => !raised.includes(name))
    .map((checkpoint): Warning => ({ kind: 'checkpoint-skipped', checkpoint }));
  if (status !== 'complete') warnings.unshift({ kind: 'work-unfinished', status });
  const resolvers = resolversOf(ctx, spec.phase_id);
  const risks = risksIn([returned, ...returnsOf(ctx).filter(({ dispatch }) => resolvers.includes(dispatch))]);
  // Later phases would build on unfinished work, so they are left for another dispatch.
  const current = status === 'complete' ? flow.current + 1 : flow.proposals.length;
  const ending = () => ({ flow: { ...flow, current } });
  return {
    returned,
    about: { agent, spec },
    title,
    summary,
    risks,
    warnings,
    checks: checksOf(returned.dispatch),
    ending,
  };
}

/** Rejected work is recorded as blocked and kept, until it is sent back or a person asks to see it again. */
export async function sendBack(
  ctx: DispatchContext & Needs<'recorded' | 'record' | 'describe'>,
  returned: Returned,
  { verdict, reason: given }: WorkRejected,
): Promise<StepResult> {
  const byReviewer = verdict.reviewerReason !== undefined;
  const reason: StopReason = byReviewer ? given : { kind: 'rejected-by', by: verdict.by.name, what: 'dispatch' };
  const why = sentence(verdict.changes === undefined ? ctx.describe(reason) : `Sent back by ${verdict.by.name}`);
  const revise = questionKey(ctx, returned, 'revise');
  // The question follows the records. A part's key is made from its words, so an upgrade could otherwise repeat one.
  if (verdict.changes !== undefined || !ctx.checkpoints.find(revise)) {
    const parts = verdict.parts.map((part) => partRecord(ctx, returned, part));
    await ctx.record([resultRecord(ctx, returned, 'blocked'), ...parts]);
    await ctx.record(unpushedEntries(ctx, why));
  }

  let changes = verdict.changes === undefined ? undefined : { by: verdict.by, text: verdict.changes };
  if (!changes) {
    const offers = byReviewer ? ['push' as const] : [];
    const question: Question = { reply: 'revise', situation: { kind: 'work-kept', reason }, questions: [], offers };
    const asked = await askAboutReturn(ctx, returned, question);
    if (asked.kind !== 'done') return asked;
    if (!('text' in asked.value)) {
      await ctx.write((tx) => ctx.checkpoints.release(tx, revise));
      return done();
    }
    changes = asked.value;
  }
  const text = [changes.text, byReviewer && why, verdict.obstacle && ctx.describe(verdict.obstacle)].filter(Boolean);
  const more = (tx: Tx) => ctx.checkpoints.release(tx, verdict.key, questionKey(ctx, returned, 'record'));
  await resumeAgent(ctx, returned, notices.sentBack(changes.by.name, text.join('\n\n')), { more });
  return done();
}

/** Entries for work that stays unpushed. They have keys of their own, as the work may still go out later. */
function unpushedEntries(ctx: RecordContext, why: string): ProgressRecord[] {
  return unrecordedReturns(ctx).map((returned) => {
    const { key, result } = resultRecord(ctx, returned, 'blocked');
    const parts = [...result.parts, { title: 'Not pushed', lines: [why] }];
    return { key: `${key}-unpushed`, result: { ...result, parts } };
  });
}

export async function finish(ctx: Needs<'run' | 'repo' | 'dispatches' | 'update'>, flow: Phases): Promise<Done> {
  const { origin, code } = ctx.run;
  const ids = flow.proposals.map(({ spec }) => spec.phase_id);
  const statusOf = (id: string) => returnOf(ctx, id)?.outcome.result.status;
  const unfinished = ids.flatMap((phaseId) => {
    const status = statusOf(phaseId) ?? 'complete';
    return status === 'complete' ? [] : { phaseId, status };
  });
  const notStarted = ids.filter((id) => !ctx.dispatches.has(id));
  const complete = ids.filter((id) => statusOf(id) === 'complete');
  const next = origin.followUpOf ? undefined : await nextOpenPhase(ctx, complete);
  const notice: Notice = { kind: 'phases-done', unfinished, notStarted, branch: code.pushed && origin.branch };
  return ctx.update({ state: { status: 'complete' }, flow: { ...flow, next }, notice });
}

/** It is offered, and never started. */
async function nextOpenPhase({ run, repo }: Needs<'run' | 'repo'>, complete: string[]): Promise<Phases['next']> {
  // People may have removed the plan meanwhile, which takes nothing from the work that is done.
  const plan = await readPhases(await filesAt(repo, run.code.head), run.origin.planPath).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
  });
  if (!plan) return undefined;
  const open = selectPhases(plan.phases, 'next', (phase) => plan.isDone(phase) || complete.includes(phase.id));
  return open.ok ? open.phases.map(({ id, title }) => ({ id, title }))[0] : undefined;
}
