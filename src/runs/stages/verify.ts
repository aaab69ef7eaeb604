import { needsReviewers } from '../../pipeline/review.ts';
import { checkCommands } from '../../plan/checks.ts';
import { oneLine } from '../../plan/format.ts';
import type { AgentReturn } from '../../plan/return.ts';
import { renderVerifyReport } from '../../plan/run-files.ts';
import type { Defect, Pipeline, RunTask } from '../../store/runs.ts';
import { patchOf } from '../checkpoints/commit-card.ts';
import { describeCheck, holds, runChecks } from '../checks/checks.ts';
import { givenFor, strayEvidence, unproven, weigh } from '../checks/evidence.ts';
import { dispatch, type Returned, returnOf } from '../dispatch/dispatch.ts';
import { askHowToGoOn, completed } from '../dispatch/go-on.ts';
import { judgeNotes } from '../dispatch/review.ts';
import type { Pass } from '../pass.ts';
import { runFile } from '../repository/starting-point.ts';
import { fail, judgesOf, shipVerified, wholeChecks } from './ending.ts';
import { changedPaths, fileRecord, move, withArtifacts } from './flow.ts';
import { gapsIn } from './gaps.ts';
import { criteriaOf, judgeSpec, wholeSpec, workChangeNotes } from './specs.ts';

type Round = NonNullable<Pipeline['verify']>;

/** team-verify: the checks, then the judges. What the bot has measured outranks what they say. */
export async function verify(pass: Pass, flow: Pipeline): Promise<boolean> {
  const { head } = pass.run.state;
  const { attempt, max_attempts } = flow.team.fix_loop;
  const round = flow.verify;
  if (!round || round.attempt !== attempt || round.tasks !== flow.tasks.length) {
    const next = { round: (round?.round ?? 0) + 1, attempt, tasks: flow.tasks.length };
    pass.about = wholeSpec(pass, flow);
    const checks = await runChecks(pass, head, wholeChecks(pass, flow, next.round));
    await pass.update({ state: { flow: { ...flow, verify: { ...next, checks } } } });
    return true;
  }
  if (!round.defects) return judge(pass, flow, round);

  const results = judgesOf(pass, round.round).map(({ outcome }) => outcome.result);
  const titles = round.defects.map((defect) => defect.title);
  if (results.some((result) => result.verdict === 'fail'))
    return fail(pass, flow, `No fix can help: ${titles.join('; ')}`);
  if (titles.length === 0) return shipVerified(pass, flow);
  if (attempt >= max_attempts)
    return fail(pass, flow, `Defects remain after ${attempt} fix rounds: ${titles.join('; ')}`);
  const files = [flow.team.artifacts.verify_report_path ?? []].flat();
  const fixing = { ...flow, fixing: true };
  return move(pass, fixing, { to: 'team-fix', reason: titles.join('; '), results, files, remaining: titles });
}

async function judge(pass: Pass, flow: Pipeline, round: Round): Promise<boolean> {
  const { run } = pass;
  const [paths, patch] = await Promise.all([changedPaths(pass), patchOf(pass, run.state.head)]);
  const agents = ['verifier', ...(needsReviewers(paths, patch) ? ['code-reviewer', 'security-reviewer'] : [])];
  const unfinished = flow.tasks.filter(({ ended }) => ended !== 'completed').map(({ id, title }) => `${id}: ${title}`);
  const notes = [...workChangeNotes(flow), ...judgeNotes(patch, paths, round.checks)];
  if (unfinished.length > 0)
    notes.unshift({ title: 'Tasks that their workers did not complete', text: unfinished.join('\n') });
  const results: AgentReturn[] = [];
  for (const agent of agents) {
    const proposal = judgeSpec(pass, flow, agent, round.round);
    const judged = await finishedOrSkipped(pass, await dispatch(pass, proposal, async () => ({ notes, checks: [] })));
    if (judged) results.push(judged.outcome.result);
  }
  const [verifier] = results;
  if (!verifier || results.length < agents.length) return false;

  const asked = criteriaOf(pass, flow).criteria;
  const criteria = [
    ...asked.map((criterion) => weigh(criterion, verifier, round.checks)),
    ...strayEvidence(asked, verifier, round.checks),
  ];
  const met = (criterion: string) => criteria.find((weighed) => weighed.criterion === criterion)?.met === true;
  const fixed = returnOf(pass, `${run.id}-fix-${round.attempt}`)?.outcome.result.status === 'complete';
  const tasks = flow.tasks.map((task): RunTask => {
    if (task.ended !== 'failed' && task.ended !== 'mended') return task;
    // Passing checks alone do not overrule an agent that says its work is unfinished.
    const vouchedFor =
      (task.ended === 'mended' && fixed) || task.done_when.some((line) => givenFor(line, verifier)?.met);
    return { ...task, ended: vouchedFor && task.done_when.every(met) ? 'completed' : 'failed' };
  });
  const ownerOf = (criterion: string) => tasks.find((task) => task.done_when.includes(criterion))?.id;
  // A fix round cannot supply the verifier's evidence, so these go to a person on the push card.
  const missing = unproven(asked, verifier);
  const defects: Defect[] = [
    ...round.checks
      .filter((check) => !holds(check))
      .map((check) => ({ title: describeCheck(check), check: check.command })),
    ...results.flatMap(objections),
    ...criteria
      .filter(({ criterion, met }) => met === false && checkCommands([criterion]).length === 0)
      .filter(({ criterion }) => !missing.includes(criterion))
      .map(({ criterion, evidence }) => ({ title: `Not met: ${criterion} (${evidence})`, task: ownerOf(criterion) })),
    ...tasks
      .filter(({ ended }) => ended !== 'completed')
      .map(({ id, title, files }) => ({ title: `Task ${id} is not done: ${title}`, files, task: id })),
  ];
  const clear = gapsIn(pass, flow, judgesOf(pass, round.round)).length > 0 ? 'not verified, left to a person' : 'pass';
  const verdict = results.some((result) => result.verdict === 'fail') ? 'fail' : defects.length > 0 ? 'fix' : clear;
  const checks = round.checks.map((check) => ({ ...check, waived: check.waivedBy !== undefined }));
  const path = runFile(run.id, `verify-${round.round}.md`);
  await pass.update({
    state: { flow: withArtifacts({ ...flow, tasks, verify: { ...round, defects } }, { verify_report_path: path }) },
    records: [fileRecord(path, renderVerifyReport({ round: round.round, verdict, checks, criteria, defects }))],
  });
  return true;
}

/** A person may go on without a reviewer that does not finish, or a verifier that the model refuses. */
async function finishedOrSkipped(pass: Pass, returned: Returned | undefined): Promise<Returned | undefined> {
  if (!returned || returned.outcome.result.status === 'complete') return returned;
  const maySkip = returned.dispatch.assignment.agent !== 'verifier' || returned.outcome.stoppedBy === 'refusal';
  if (!maySkip) return completed(pass, returned);
  const note = 'Skip goes on without this review, and a person then decides on the push.';
  return (await askHowToGoOn(pass, returned, ['skip'], note)) === 'skip' ? returned : undefined;
}

/** A judge who has finished and does not say `pass` has found something, listed or not. */
function objections({ status, verdict, defects = [], summary }: AgentReturn): Defect[] {
  if (status !== 'complete') return defects;
  if (verdict === 'pass') return [];
  return defects.length > 0 ? defects : [{ title: oneLine(summary) }];
}
