// A repository's check that fails: whether the work is to blame, and whether people let the failure stand.
import { cutMiddle } from '../../agent/excerpt.ts';
import { findCheckResult, forgetCheckResults, type LoggedResult, saveCheckResult } from '../../store/check-results.ts';
import { decidedUnder } from '../../store/checkpoints.ts';
import type { CheckResult } from '../../store/work.ts';
import { hashOf } from '../hash.ts';
import { approves, type Job, need } from '../job.ts';
import { type Comparison, compareFailures } from './compare-failures.ts';
import { resultsOf } from './run-checks.ts';

const REPORT_CHARS = 6000;
const OLD_FAILURES =
  'The check also fails on the starting commit. Fix only what is new: people are then asked whether the rest may stand.';

const compare = (work: LoggedResult, start: LoggedResult) =>
  compareFailures(work.log ?? work.output, start.log ?? start.output);

const shortened = (text: string) => cutMiddle(text, REPORT_CHARS, '[More is in the log in the thread.]');

/** Only failures that the starting commit has too can be waived. A refusal stands for that commit. */
export async function offerWaiver(job: Job, logged: LoggedResult, attempt: string): Promise<CheckResult> {
  const { log: _, ...failure } = logged;
  const { command } = failure;
  const baseline = await againstStart(job, logged, attempt);
  if (!baseline) return failure;
  const { before, comparison } = baseline;
  const prefix = `waiver:${hashOf(job.run.state.start.commit, command)}:`;
  const earlier = await decidedUnder(job.engine.store.db, job.run.id, prefix);
  const refused = earlier.some(({ decision }) => decision && !approves(decision));
  if (comparison.kind === 'worse') {
    return { ...failure, output: `${shortened(comparison.report)}\n\n${refused ? failure.output : OLD_FAILURES}` };
  }
  if (refused) return failure;

  const { differences } = comparison;
  const covering = earlier.find(({ ask: { shown } }) => {
    if (shown.kind !== 'waiver' || differences.length > 0) return false;
    return compareFailures(before.output, shown.startOutput).kind === 'alike';
  });
  // The excerpts of two long logs can be equal, so what sets the logs apart comes first.
  const lead = shortened(['These lines are not in the output on the starting commit:', ...differences].join('\n'));
  const output = differences.length > 0 ? `${lead}\n\n${failure.output}` : failure.output;
  const shown = { kind: 'waiver' as const, command, output, startOutput: before.output };
  const key = prefix + hashOf(before.output, differences.toSorted());
  const decision = covering?.decision ?? (await need(job, { key, name: 'waive_failing_check', shown }));
  return approves(decision) ? { ...failure, waivedBy: decision.by } : failure;
}

/**
 * Undefined when the check passes on the starting commit. A check can go red with no change to the code, so the work is
 * blamed only on a result of this attempt. An earlier failure is reused only where it clears the work.
 */
async function againstStart(
  job: Job,
  failure: LoggedResult,
  attempt: string,
): Promise<{ before: LoggedResult; comparison: Comparison } | undefined> {
  const { run, engine } = job;
  const { commit } = run.state.start;
  const key = hashOf('failure at the start', run.id, commit, failure.command);
  const known = await findCheckResult(engine.store.db, [key]);
  const comparison = known && compare(failure, known);
  if (known && comparison?.kind === 'alike') return { before: known, comparison };

  const request = { commit, commands: [failure.command], attempt: `start:${attempt}`, fresh: true };
  const [before] = await resultsOf(job, { ...request, mode: 'deciding' });
  if (!before || before.passed) return undefined;
  await job.write(async (tx) => {
    await forgetCheckResults(tx, [key]);
    await saveCheckResult(tx, run.id, key, before);
  });
  return { before, comparison: compare(failure, before) };
}
