import { compareLink } from '../../forge/host.ts';
import { addPush, keyIn } from '../../store/pulls.ts';
import type { Tx } from '../../store/store.ts';
import type { CheckResult } from '../../store/work.ts';
import { weigh } from '../checks/evidence.ts';
import { isByReviewer, type Submission, type Verdict } from '../dispatch/review.ts';
import { risksIn } from '../dispatch/risks.ts';
import { sourceOf } from '../engine.ts';
import type { Pass } from '../pass.ts';
import { changeTitle, writtenTitle } from '../titles.ts';

type Pushed = { commit: string; work: Submission; verdict: Verdict; checks: CheckResult[] };

/** Stored with the push itself. The host is left to another job, so that no run ever waits for it. */
export async function notePush(tx: Tx, pass: Pass, { commit, work, verdict, checks }: Pushed) {
  const { engine, run } = pass;
  const { repository, branch, baseBranch } = run.origin;
  const { host } = sourceOf(engine, repository).settings;
  if (!host || branch === baseBranch) return;
  const { spec } = work.about;
  const verifier = run.state.flow.kind === 'pipeline' ? work.returned.outcome.result : undefined;
  const doubts = [
    ...work.warnings,
    ...(checks.every(({ passed }) => passed) ? [] : ['A check fails.']),
    ...(checks.length > 0 || verifier ? [] : ['No check ran on this code.']),
  ];
  const told = {
    phaseId: spec.phase_id,
    title: verifier || writtenTitle(pass, work) ? changeTitle(pass, work) : undefined,
    goal: spec.goal,
    summary: work.summary,
    criteria: spec.done_when.map((criterion) => weigh(criterion, verifier, checks)),
    doubts,
    risks: risksIn(pass, work.returned),
    approvedBy: isByReviewer(verdict) ? 'the reviewer agent, under auto-approve,' : verdict.by.name,
  };
  const link = { state: 'compare' as const, url: compareLink(host, baseBranch, branch), opening: !!host.credentials };
  await addPush(tx, { runId: run.id, commit, told, link }, host.credentials && keyIn(repository, branch));
}
