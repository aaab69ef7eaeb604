import { failureLines } from '../../agent/excerpt.ts';
import { decidedUnder } from '../../store/checkpoints.ts';
import type { Dispatch } from '../../store/dispatches.ts';
import type { CheckResult } from '../../store/work.ts';
import { hashOf } from '../hash.ts';
import { approves, type Job, need } from '../job.ts';
import { type CheckMode, resultsOf } from './run-checks.ts';

export type Checks = {
  commands: string[];
  /** Those of them that belong to the work itself, and are expected to fail at the start. */
  own: string[];
  /** A failure is cached only under this name, so a new attempt runs again. */
  attempt: string;
};

/** Every step that an agent takes makes a new attempt. */
export function checksOf({ id, assignment, meter }: Dispatch): Checks {
  return { commands: assignment.checks, own: assignment.ownChecks, attempt: `${id}:${meter.entries}` };
}

export const holds = (check: CheckResult) => check.passed || check.waivedBy !== undefined;

export function describeCheck({ command, passed, waivedBy }: CheckResult): string {
  const waived = waivedBy && `failed, as on the starting commit; waived by ${waivedBy.name}`;
  return `\`${command}\`: ${passed ? 'passed' : (waived ?? 'failed')}`;
}

/** The results on `commit`. Where one of the repository's checks fails on the starting commit too, people may waive it. */
export async function runChecks(job: Job, commit: string, checks: Checks, mode: CheckMode = 'deciding') {
  const results: CheckResult[] = [];
  for (const result of await resultsOf(job, { ...checks, commit, mode })) {
    const final = result.passed || result.neverRan || checks.own.includes(result.command);
    results.push(final ? result : await offerWaiver(job, result));
  }
  return results;
}

/** A waiver covers the failures that its card showed, so new ones are asked about again. A refusal stands. */
async function offerWaiver(job: Job, failure: CheckResult): Promise<CheckResult> {
  const { command, output } = failure;
  const start = job.run.state.start.commit;
  const [before] = await resultsOf(job, { commit: start, commands: [command], attempt: 'start', mode: 'deciding' });
  if (!before || before.passed) return failure;
  const prefix = `waiver:${hashOf(start, command)}:`;
  const earlier = await decidedUnder(job.engine.store.db, job.run.id, prefix);
  if (earlier.some(({ decision }) => decision && !approves(decision))) return failure;
  const shown = { kind: 'waiver' as const, command, output, startOutput: before.output };
  const decision = await need(job, { key: prefix + hashOf(failureLines(output)), name: 'waive_failing_check', shown });
  return approves(decision) ? { ...failure, waivedBy: decision.by } : failure;
}
