// How a run ends: pushed, rejected or failed.

import { asProse, type StopReason, type Warning } from '../../domain/event.ts';
import type { Pipeline } from '../../domain/flow.ts';
import type { Needs, ReadContext, StepContext } from '../../engine/context.ts';
import { RECORDS_BRANCH } from '../../engine/repository/branch-names.ts';
import { done, type StepResult, waiting } from '../../engine/result.ts';
import type { RunUpdate } from '../../engine/run-writer.ts';
import { shorten } from '../../plan/format.ts';
import type { ProgressRecord } from '../../plan/progress.ts';
import type { Checks } from '../../steps/checks/checks.ts';
import { askQuestion, questionKey } from '../../steps/dispatch/questions.ts';
import { type Shipment, ship, type WorkRejected } from '../../steps/push/ship.ts';
import { entryKey, partRecord, type RecordContext } from '../../steps/records/entries.ts';
import { type Returned, returnsInOrder, returnsOf, risksIn } from '../../steps/returns.ts';
import { SUBJECT_CHARS } from '../../steps/titles.ts';
import { changedPaths, keepRejected, transitionUpdate } from './flow.ts';
import { gapsIn, judgeResults, judgesOf, writtenTitle } from './judges.ts';
import { criteriaOf, wholeSpec } from './specs.ts';

const DEFECTS_CHARS = 950;

export function wholeChecks(ctx: Needs<'run'>, flow: Pipeline, round: number): Checks {
  const { commands, own } = criteriaOf(ctx, flow);
  return { commands, own, attempt: `verify-${round}` };
}

function wholeWork(ctx: ReadContext & Needs<'dispatches'>, flow: Pipeline): Omit<Shipment, 'ending'> | undefined {
  const [returned] = judgesOf(ctx, flow);
  if (!returned) return undefined;
  const verifier = returned.outcome.result;
  const { agent, spec } = wholeSpec(ctx, flow);
  // A skipped verifier's summary is about its own failure, not about the work.
  const found = verifier.status === 'complete' ? [verifier.summary] : [];
  const onlyTask = flow.tasks.length === 1 && spec.goal.length > SUBJECT_CHARS ? flow.tasks[0] : undefined;
  return {
    ...{ returned, verifier, about: { agent, spec } },
    title: writtenTitle(ctx) ?? onlyTask?.title,
    summary: [flow.tasks.map((task) => `- ${task.title}`).join('\n'), ...found].join('\n\n'),
    // The risks of a plan are in the handoffs, for the agents that carry it out.
    risks: risksIn(returnsOf(ctx).filter(({ dispatch }) => dispatch.assignment.role.kind !== 'planning')),
    warnings: gapsIn(ctx, flow),
    checks: wholeChecks(ctx, flow, flow.verify?.round ?? 0),
  };
}

/** The push of the verified whole is what makes a run complete. */
export async function shipVerified(ctx: StepContext, flow: Pipeline): Promise<StepResult> {
  const work = wholeWork(ctx, flow);
  if (!work) throw new Error('A verified run has no verifier');
  const { run } = ctx;
  const files = await changedPaths(ctx);
  const results = judgeResults(ctx, flow);
  const remaining = work.warnings.map(ctx.describe);
  const reason =
    remaining.length > 0 ? 'A person accepted the work without full verification' : 'Every check and criterion holds';
  const ending = (at: number): RunUpdate => ({
    ...transitionUpdate(run, flow, { to: 'complete', reason, results, files, remaining }, at),
    state: { status: 'complete' },
    notice: { kind: 'run-complete', branch: files.length > 0 ? run.origin.branch : undefined },
  });
  const shipped = await ship(ctx, { ...work, ending });
  if (!('verdict' in shipped)) return shipped;
  await recordRejection(ctx, work.returned, shipped);
  return keepRejected(ctx, flow, shipped.reason);
}

/** A run's results are written as they come, so the reason goes under the last. */
function notPushed(ctx: RecordContext, why: string): ProgressRecord[] {
  const last = returnsInOrder(ctx).at(-1);
  return last ? [partRecord(ctx, last, { title: 'Not pushed', lines: [why] })] : [];
}

function recordRejection(ctx: StepContext, returned: Returned, { verdict, reason }: WorkRejected): Promise<void> {
  const parts = verdict.parts.map((part) => partRecord(ctx, returned, part));
  return ctx.record([...parts, ...notPushed(ctx, ctx.describe(reason))]);
}

export async function fail(ctx: StepContext, flow: Pipeline, why: Extract<StopReason, { defects: string }>) {
  const reason = { ...why, defects: shorten(why.defects, DEFECTS_CHARS) };
  const results = judgeResults(ctx, flow);
  const remaining = (flow.verify?.defects ?? []).map((defect) => defect.title);
  const handoff = { results, files: await changedPaths(ctx), remaining, records: notPushed(ctx, 'The run failed.') };
  const reportPath = flow.team.artifacts.verify_report_path ?? '';
  return ctx.update({
    ...transitionUpdate(ctx.run, flow, { to: 'failed', reason: ctx.describe(reason), ...handoff }, Date.now()),
    state: { status: 'failed', reason },
    notice: { kind: 'run-failed', reason, reportPath, branch: RECORDS_BRANCH },
  });
}

/** A failed run keeps its work, and a person may still have it pushed, through `before_commit` like any code. */
export async function offerFailedWork(ctx: StepContext, flow: Pipeline): Promise<StepResult> {
  const { state, origin, code } = ctx.run;
  const work = wholeWork(ctx, flow);
  if (!work || code.pushed || (await changedPaths(ctx)).length === 0) return waiting();
  const subject = { entry: entryKey(ctx.run, work.returned), topic: 'none', about: work.about };
  const situation = { kind: 'failed-work-kept' } as const;
  const asked = await askQuestion(ctx, subject, { reply: 'revise', situation, questions: [], offers: ['push'] });
  if (asked.kind !== 'done') return asked;

  const reason = 'reason' in state ? state.reason : asProse(flow.team.fix_loop.last_failure_reason ?? '');
  const warnings: Warning[] = [{ kind: 'work-of-failed-run', reason }, ...work.warnings];
  const ending = (): RunUpdate => ({ notice: { kind: 'failed-work-pushed', branch: origin.branch } });
  const shipped = await ship(ctx, { ...work, warnings, ending });
  if (!('verdict' in shipped)) return shipped;
  await recordRejection(ctx, work.returned, shipped);
  await ctx.write((tx) => ctx.checkpoints.release(tx, shipped.verdict.key, questionKey(ctx, work.returned, 'none')));
  return done();
}
