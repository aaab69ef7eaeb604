import type { Dispatch } from '../../store/dispatches.ts';
import type { CheckResult } from '../../store/work.ts';
import type { Job } from '../job.ts';
import { type CheckMode, resultsOf } from './run-checks.ts';
import { offerWaiver } from './waiver.ts';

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
  for (const { log, ...result } of await resultsOf(job, { ...checks, commit, mode })) {
    const final = result.passed || result.neverRan || checks.own.includes(result.command);
    results.push(final ? result : await offerWaiver(job, { ...result, log }, checks.attempt));
  }
  return results;
}
