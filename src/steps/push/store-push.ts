import type { CheckResult } from '../../domain/check.ts';
import { type Needs, settingsFor } from '../../engine/context.ts';
import { compareLink } from '../../forge/host.ts';
import { addPush, repositoryKey } from '../../store/pulls.ts';
import type { Tx } from '../../store/store.ts';
import { judgeCriterion } from '../checks/evidence.ts';
import { changeTitle, type Submission, type Verdict } from '../review/submission.ts';

type Pushed = { commit: string; work: Submission; verdict: Verdict; checks: CheckResult[] };

/** What the pull request will say. The host is left to the `pull` job, so that no run ever waits for it. */
export async function storePush(tx: Tx, ctx: Needs<'run' | 'repositories' | 'describe'>, pushed: Pushed) {
  const { commit, work, verdict, checks } = pushed;
  const { repository, branch, baseBranch } = ctx.run.origin;
  const { host } = settingsFor(ctx);
  tx.log(ctx.run.id, 'Code was pushed', { branch, commit });
  if (!host || branch === baseBranch) return;
  const { about, verifier } = work;
  const summary = {
    phaseId: about.spec.phase_id,
    title: verifier || work.title ? changeTitle(work) : undefined,
    goal: about.spec.goal,
    summary: work.summary,
    criteria: about.spec.done_when.map((criterion) => judgeCriterion(criterion, verifier, checks)),
    doubts: [
      ...work.warnings.map(ctx.describe),
      ...(checks.every(({ passed }) => passed) ? [] : ['A check fails.']),
      ...(checks.length > 0 || verifier ? [] : ['No check ran on this code.']),
    ],
    risks: work.risks,
    approvedBy: verdict.reviewerReason === undefined ? verdict.by.name : 'the reviewer agent, under auto-approve,',
  };
  const link = { state: 'compare' as const, url: compareLink(host, baseBranch, branch), opening: !!host.credentials };
  await addPush(
    tx,
    { runId: ctx.run.id, commit, summary, link },
    host.credentials && repositoryKey(repository, branch),
  );
}
