// How a run ends: pushed, rejected or failed.

import { sentence, shorten } from '../../plan/format.ts';
import type { Pipeline } from '../../store/runs.ts';
import { askQuestion } from '../checkpoints/questions.ts';
import type { Checks } from '../checks/checks.ts';
import type { Returned } from '../dispatch/dispatch.ts';
import { questionKey } from '../dispatch/go-on.ts';
import { isByReviewer, type Verdict } from '../dispatch/review.ts';
import type { Pass } from '../pass.ts';
import { part, returns, unpushedEntries } from '../push/entries.ts';
import { type Shipment, ship } from '../push/ship.ts';
import { RECORDS_BRANCH } from '../repository/starting-point.ts';
import { changedPaths, moving } from './flow.ts';
import { gapsIn } from './gaps.ts';
import { criteriaOf, wholeSpec } from './specs.ts';

const REASON_CHARS = 1000;

/** The verifier comes first. */
export function judgesOf(pass: Pass, round: number): Returned[] {
  const id = `${pass.run.id}-verify-${round}`;
  return returns(pass).filter(({ outcome }) => `${outcome.result.phase_id}-`.startsWith(`${id}-`));
}

export function wholeChecks(pass: Pass, flow: Pipeline, round: number): Checks {
  const { commands, own } = criteriaOf(pass, flow);
  return { commands, own, attempt: `verify-${round}` };
}

function shipment(pass: Pass, flow: Pipeline): Omit<Shipment, 'ending'> | undefined {
  const round = flow.verify?.round ?? 0;
  const [returned] = judgesOf(pass, round);
  if (!returned) return undefined;
  const { result } = returned.outcome;
  const { agent, spec } = wholeSpec(pass, flow);
  // A skipped verifier's summary is about its own failure, not about the work.
  const found = result.status === 'complete' ? [result.summary] : [];
  const summary = [flow.tasks.map((task) => `- ${task.title}`).join('\n'), ...found].join('\n\n');
  const warnings = gapsIn(pass, flow, judgesOf(pass, round));
  return { returned, about: { agent, spec }, summary, warnings, checks: wholeChecks(pass, flow, round) };
}

/** The push of the verified whole is what makes a run complete. */
export async function shipVerified(pass: Pass, flow: Pipeline): Promise<boolean> {
  const work = shipment(pass, flow);
  if (!work) throw new Error('A verified run has no verifier');
  const { run } = pass;
  const files = await changedPaths(pass);
  const results = judgesOf(pass, flow.verify?.round ?? 0).map(({ outcome }) => outcome.result);
  const outcome =
    work.warnings.length > 0
      ? 'A person accepted the work without full verification'
      : 'Every check and criterion holds';
  const done = { to: 'complete' as const, reason: outcome, results, files, remaining: work.warnings };
  const notice = `Complete. ${files.length > 0 ? `The work is on ${run.origin.branch}.` : 'There was no code to push.'}`;
  const shipped = await ship(pass, { ...work, ending: (at) => ({ ...moving(run, flow, done, at), notice }) });
  if (typeof shipped !== 'object') return shipped === 'moved';
  const reason = await recordRejection(pass, work.returned, shipped.rejected);
  await pass.update({ state: { flow: { ...flow, rejected: { reason, resumedAt: run.state.resumedAt } } } });
  return pass.stop(reason);
}

async function recordRejection(pass: Pass, returned: Returned, verdict: Verdict): Promise<string> {
  const { by, reason, parts } = verdict;
  const why = isByReviewer(verdict) ? `The reviewer rejected the work: ${reason}` : `${by.name} rejected the work`;
  await pass.record([...parts.map((added) => part(pass, returned, added)), ...unpushedEntries(pass, why)]);
  return why;
}

export async function fail(pass: Pass, flow: Pipeline, why: string): Promise<true> {
  const reason = shorten(why, REASON_CHARS);
  const results = judgesOf(pass, flow.verify?.round ?? 0).map(({ outcome }) => outcome.result);
  const remaining = (flow.verify?.defects ?? []).map((defect) => defect.title);
  const records = unpushedEntries(pass, 'The run failed.');
  const files = await changedPaths(pass);
  const failed = moving(pass.run, flow, { to: 'failed', reason, results, files, remaining, records }, Date.now());
  const notice = `Failed. ${sentence(reason)} The evidence is in ${flow.team.artifacts.verify_report_path} on ${RECORDS_BRANCH}.`;
  await pass.update({ ...failed, state: { ...failed.state, reason }, notice });
  return true;
}

/** A failed run keeps its work, and a person may still have it pushed, through `before_commit` like any code. */
export async function offerFailedWork(pass: Pass, flow: Pipeline): Promise<boolean> {
  const work = shipment(pass, flow);
  if (!work || pass.run.state.pushed || (await changedPaths(pass)).length === 0) return false;
  const situation = 'The run failed, and its code was not pushed. The work is kept.';
  const key = questionKey(pass, work.returned, 'none');
  if (!(await askQuestion(pass, key, work.about, { reply: 'revise', situation, questions: [], offers: ['push'] })))
    return false;
  const notice = `The failed run's work is on ${pass.run.origin.branch}.`;
  const warnings = [`This run failed. ${pass.run.state.reason}`, ...work.warnings];
  const shipped = await ship(pass, { ...work, warnings, ending: () => ({ notice }) });
  if (typeof shipped !== 'object') return shipped === 'moved';
  await recordRejection(pass, work.returned, shipped.rejected);
  await pass.write((tx) => pass.release(tx, shipped.rejected.key, key));
  return true;
}
